-- Finding a place for a shot: level under the people, with nothing between them and the camera.

local HEADINGS = 8
local OBSTACLES = 1 | 2 | 16 | 256 -- the map, vehicles, objects and foliage
local LOWEST_SIGHT = 0.3 -- a line to a foot would meet the floor

-- Whether `ready` came true in time.
function WaitFor(ready)
    local deadline = GetGameTimer() + Config.load_seconds * 1000
    while not ready() do
        if GetGameTimer() > deadline then return false end
        Wait(0)
    end
    return true
end

-- A point of the shot, in the world. The results are floats: natives misread whole numbers.
function InWorld(stage, point)
    local sine, cosine = math.sin(math.rad(stage.heading)), math.cos(math.rad(stage.heading))
    return stage.x + cosine * point[1] - sine * point[2],
        stage.y + sine * point[1] + cosine * point[2],
        stage.z + point[3] + 0.0
end

-- The game loads the world around the player, who therefore waits there unseen.
local function visit(x, y, z)
    local player = PlayerPedId()
    SetEntityCoordsNoOffset(player, x, y, z, false, false, true)
    SetFocusPosAndVel(x, y, z, 0.0, 0.0, 0.0)
    local found, ground
    local loaded = WaitFor(function()
        RequestCollisionAtCoord(x, y, z)
        found, ground = GetGroundZFor_3dCoord(x, y, z + 0.5, false)
        return found and HasCollisionLoadedAroundEntity(player)
    end)
    return loaded and ground
end

local function isLevel(stage, place)
    local x, y = InWorld(stage, place)
    local found, ground = GetGroundZFor_3dCoord(x, y, stage.z + 1.5, false)
    return found and math.abs(ground - stage.z) <= Config.ground_tolerance
end

local function isSeen(stage, point, camera)
    local x, y, z = InWorld(stage, point)
    local toX, toY, toZ = InWorld(stage, camera)
    local probe = StartExpensiveSynchronousShapeTestLosProbe(
        x, y, math.max(z, stage.z + LOWEST_SIGHT), toX, toY, toZ, OBSTACLES, 0, 4)
    local _, hit = GetShapeTestResult(probe)
    -- A BOOL that comes back through a pointer may be a number.
    return not hit or hit == 0
end

local function suits(stage, frames)
    for _, frame in ipairs(frames) do
        for person, place in ipairs(frame.places) do
            if not (isLevel(stage, place) and isSeen(stage, place, frame.camera)) then return false end
            for _, bone in ipairs(frame.bones[person]) do
                if not isSeen(stage, bone, frame.camera) then return false end
            end
        end
    end
    return true
end

-- The first place and heading, from the shot's own onwards, that suits `frames`. If no room does, outdoors.
function FindStage(setting, frames)
    for _, places in ipairs({ setting.indoor and Config.indoors or {}, Config.outdoors }) do
        for attempt = 0, #places - 1 do
            local place = places[(setting.draw + attempt) % #places + 1]
            local x, y = place[1] + 0.0, place[2] + 0.0
            local ground = visit(x, y, place[3] + 0.0)
            for step = 0, ground and HEADINGS - 1 or -1 do
                local stage = { x = x, y = y, z = ground, heading = setting.heading + step * 360 / HEADINGS }
                if suits(stage, frames) then return stage end
            end
        end
    end
    error('no place in config.lua is level and open enough', 0)
end
