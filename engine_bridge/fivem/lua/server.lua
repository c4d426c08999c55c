-- `foura start [PLAYER]` films each shot in shots/ that captures/ lacks, through that player's game.
-- `foura stop` ends it. Shots are JSON, so no name of a class or a file is ever run as code.

local RESOURCE = GetCurrentResourceName()
local FORMAT_VERSION = 1
local SAMPLES = 12 -- how many frames a place is tested against

local run -- the player and what is awaited from them, while filming

local function say(text, ...)
    print(('[fourA] ' .. text):format(...))
end

local function namesIn(folder)
    local names, listing = {}, io.readdir(('@%s/%s/'):format(RESOURCE, folder))
    if not listing then error(('the resource has no folder %s/'):format(folder), 0) end
    for name in listing:lines() do names[#names + 1] = name end
    listing:close()
    table.sort(names)
    return names
end

local ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'
local DIGITS = { [('='):byte()] = 0 }
for place = 1, #ALPHABET do DIGITS[ALPHABET:byte(place)] = place - 1 end

-- screenshot-basic may not write into this resource, so it hands over each picture as a data URI.
local function fromDataUri(uri)
    local text = uri:match('^data:[^,]*;base64,([%w+/]+=?=?)$')
    if not text or #text % 4 ~= 0 then error('the screenshot is not a data URI', 0) end
    local bytes = text:gsub('....', function(group)
        local a, b, c, d = group:byte(1, 4)
        return ('>I3'):pack(DIGITS[a] << 18 | DIGITS[b] << 12 | DIGITS[c] << 6 | DIGITS[d])
    end)
    return bytes:sub(1, #bytes - #text:sub(-2):match('=*$'))
end

-- Starts `request` with a function to call with a failure or a result, and waits for that call.
local function await(request)
    local answer
    request(function(failure, result) answer = { failure = failure, result = result } end)
    local deadline = GetGameTimer() + Config.timeout_seconds * 1000
    while not answer do
        if GetGameTimer() > deadline or not GetPlayerName(run.player) then
            run.stopped = true
            error('the game does not answer', 0)
        end
        Wait(0)
    end
    if answer.failure then error(tostring(answer.failure), 0) end
    return answer.result
end

local tickets = 0
local function ask(action, first, second)
    tickets = tickets + 1
    await(function(answer)
        run.answer = answer
        TriggerClientEvent('foura:' .. action, run.player, tickets, first, second)
    end)
end

RegisterNetEvent('foura:answer', function(ticket, failure)
    local awaited = run and run.answer and tonumber(source) == run.player and ticket == tickets
    if awaited then run.answer(failure) end
end)

local function captureName(shot, number)
    return ('%s_%05d.jpg'):format(shot.take, number - 1)
end

local function isComplete(shot, captured)
    for number = 1, #shot.frames do
        if not captured[captureName(shot, number)] then return false end
    end
    return true
end

-- Always from the first frame, because a second attempt may stand in another place.
local function film(shot)
    local samples = {}
    for step = 0, SAMPLES - 1 do
        samples[step + 1] = shot.frames[1 + step * (#shot.frames - 1) // (SAMPLES - 1)]
    end
    ask('prepare', shot.setting, samples)
    for number, frame in ipairs(shot.frames) do
        if run.stopped then error('stopped', 0) end
        ask('pose', frame)
        local picture = fromDataUri(await(function(answer)
            exports['screenshot-basic']:requestClientScreenshot(
                run.player, { encoding = 'jpg', quality = Config.quality }, answer)
        end))
        local name = 'captures/' .. captureName(shot, number)
        if not SaveResourceFile(RESOURCE, name, picture, #picture) then
            run.stopped = true
            error('cannot write ' .. name, 0)
        end
    end
end

local function readShot(name)
    local read, shot = pcall(json.decode, LoadResourceFile(RESOURCE, 'shots/' .. name))
    if not read or type(shot) ~= 'table' or shot.version ~= FORMAT_VERSION then
        error('it is damaged, or from another version of fourA', 0)
    end
    return shot
end

local function filmAll()
    local captured, shots, complete = {}, {}, 0
    for _, name in ipairs(namesIn('captures')) do captured[name] = true end
    for _, name in ipairs(namesIn('shots')) do shots[#shots + 1] = name:match('^%x+%.json$') end
    for number, name in ipairs(shots) do
        if run.stopped then break end
        local title = name
        local done, cause = pcall(function()
            local shot = readShot(name)
            title = shot.video
            if not isComplete(shot, captured) then film(shot) end
        end)
        complete = complete + (done and 1 or 0)
        say('%d of %d, %s: %s', number, #shots, title, done and 'captured' or cause)
        Wait(0)
    end
    say('%d of %d shots are complete', complete, #shots)
end

local function start(player)
    if run then return say('already filming; end it with: foura stop') end
    if not (player and GetPlayerName(player)) then
        return say('join the server, and name yourself if others have too: foura start PLAYER')
    end
    run = { player = player }
    CreateThread(function()
        local done, cause = pcall(filmAll)
        if not done then say('%s', cause) end
        TriggerClientEvent('foura:finish', player)
        run = nil
    end)
end

RegisterCommand('foura', function(caller, words)
    if words[1] == 'start' then
        -- From the console, only a player who is alone is taken over without being named.
        local players = GetPlayers()
        start(tonumber(words[2] or (caller > 0 and caller) or (#players == 1 and players[1]) or ''))
    elseif words[1] == 'stop' then
        if run then run.stopped = true end
    else
        say('use: foura start [PLAYER], or: foura stop')
    end
end, true)
