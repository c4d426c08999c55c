-- Sets up each shot and holds each of its poses for the server, which takes the pictures.

local CLIP_FLAGS = 2 | 8 | 1024 | 2048 -- hold the last frame, not interruptible, no physics, no gravity
local AT_ONCE = 1000.0 -- a blend speed
local ROTATION_ORDER = 2

local session -- the camera, and where the player was, from the first shot to the last
local setting, stage
local peds = {}

local function begin()
    local player = PlayerPedId()
    local camera = CreateCamWithParams(
        'DEFAULT_SCRIPTED_CAMERA', 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 50.0, true, ROTATION_ORDER)
    local own = { camera = camera, home = GetEntityCoords(player, false) }
    session = own
    FreezeEntityPosition(player, true)
    SetEntityVisible(player, false, false)
    PauseClock(true)
    CreateThread(function()
        while session == own do
            HideHudAndRadarThisFrame()
            SetPedDensityMultiplierThisFrame(0.0)
            SetVehicleDensityMultiplierThisFrame(0.0)
            Wait(0)
        end
    end)
end

local function clearShot()
    for _, ped in ipairs(peds) do DeleteEntity(ped) end
    for _, person in ipairs(setting and setting.people or {}) do RemoveAnimDict(person.clip) end
    peds, setting = {}, nil
end

local function finish()
    if not session then return end
    clearShot()
    RenderScriptCams(false, false, 0, true, false)
    DestroyCam(session.camera, false)
    ClearFocus()
    ClearOverrideWeather()
    ClearWeatherTypePersist()
    NetworkClearClockTimeOverride()
    PauseClock(false)
    local player, home = PlayerPedId(), session.home
    SetEntityCoordsNoOffset(player, home.x, home.y, home.z, false, false, true)
    SetEntityVisible(player, true, false)
    FreezeEntityPosition(player, false)
    session = nil
end

local function loadClip(clip)
    if not DoesAnimDictExist(clip) then
        error(('stream/%s.ycd is missing: convert its XML in animations/ with CodeWalker'):format(clip), 0)
    end
    RequestAnimDict(clip)
    if not WaitFor(function() return HasAnimDictLoaded(clip) end) then
        error(clip .. '.ycd did not load', 0)
    end
end

local function spawn(person, place)
    local models = Config.models[person.kind]
    local name = models[person.draw % #models + 1]
    local model = GetHashKey(name)
    RequestModel(model)
    if not WaitFor(function() return HasModelLoaded(model) end) then
        error(('the model %s did not load'):format(name), 0)
    end
    local x, y, z = InWorld(stage, place)
    local heading = (stage.heading + Config.turn) % 360.0
    local ped = CreatePed(4, model, x, y, z, heading, false, false)
    SetModelAsNoLongerNeeded(model)
    if ped == 0 then error('the game could not create a ped', 0) end
    peds[#peds + 1] = ped

    SetPedDefaultComponentVariation(ped)
    FreezeEntityPosition(ped, true)
    SetEntityCollision(ped, false, false)
    SetEntityInvincible(ped, true)
    SetBlockingOfNonTemporaryEvents(ped, true)
    SetPedCanRagdoll(ped, false)
    SetPedCanPlayAmbientAnims(ped, false)
    SetPedCanLegIk(ped, false)
    local clip = person.clip
    TaskPlayAnim(ped, clip, clip, AT_ONCE, -AT_ONCE, -1, CLIP_FLAGS, 0.0, false, false, false)
    if not WaitFor(function() return IsEntityPlayingAnim(ped, clip, clip, 3) end) then
        error(clip .. ' did not play', 0)
    end
    SetEntityAnimSpeed(ped, clip, clip, 0.0)
end

local function aim(frame)
    local camera, pitch, roll, yaw = session.camera, table.unpack(frame.angles)
    SetCamCoord(camera, InWorld(stage, frame.camera))
    SetCamRot(camera, pitch + 0.0, roll + 0.0, (yaw + stage.heading) % 360.0, ROTATION_ORDER)
    -- The video is cut from the middle of the window, so a window narrower than the video must see higher.
    local width, height = GetActiveScreenResolution()
    local slope = math.tan(math.rad(setting.field_of_view) / 2) * math.max(1, setting.aspect * height / width)
    local degrees = math.deg(2 * math.atan(slope))
    if degrees > 130 then error('the game window is too narrow for this camera', 0) end
    SetCamFov(camera, degrees)
end

-- `frames` are a few from all through the shot, starting with its first.
local function prepare(wanted, frames)
    if not session then begin() end
    clearShot()
    setting = wanted
    for _, person in ipairs(setting.people) do loadClip(person.clip) end
    stage = FindStage(setting, frames)
    SetWeatherTypeNowPersist(setting.weather)
    SetOverrideWeather(setting.weather)
    NetworkOverrideClockTime(setting.hour, setting.minute, 0)
    aim(frames[1])
    RenderScriptCams(true, false, 0, true, false)
    for number, person in ipairs(setting.people) do spawn(person, frames[1].places[number]) end
    Wait(math.floor(Config.settle_seconds * 1000))
end

-- A ped that does anything else must not end up in the data under this shot's label.
local function checkPose(ped, expected)
    for number, tag in ipairs(setting.checked_bones) do
        local seen, x, y, z = GetPedBoneCoords(ped, tag, 0.0, 0.0, 0.0), InWorld(stage, expected[number])
        local off = math.sqrt((seen.x - x) ^ 2 + (seen.y - y) ^ 2 + (seen.z - z) ^ 2)
        if off > Config.pose_tolerance then
            error(('a hand or foot is %.2f m out of place; see turn in config.lua'):format(off), 0)
        end
    end
end

local function pose(frame)
    aim(frame)
    for number, ped in ipairs(peds) do
        local clip, x, y, z = setting.people[number].clip, InWorld(stage, frame.places[number])
        SetEntityCoordsNoOffset(ped, x, y, z, true, true, false)
        SetEntityAnimCurrentTime(ped, clip, clip, frame.phase + 0.0)
        ForcePedAiAndAnimationUpdate(ped, true, true)
    end
    for _ = 1, Config.settle_frames do Wait(0) end
    for number, ped in ipairs(peds) do checkPose(ped, frame.bones[number]) end
end

for name, action in pairs({ prepare = prepare, pose = pose }) do
    RegisterNetEvent('foura:' .. name, function(ticket, ...)
        local done, cause = pcall(action, ...)
        TriggerServerEvent('foura:answer', ticket, not done and tostring(cause))
    end)
end
RegisterNetEvent('foura:finish', finish)
AddEventHandler('onResourceStop', function(name)
    if name == GetCurrentResourceName() then finish() end
end)
