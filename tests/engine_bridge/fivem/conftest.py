"""A stand-in for FiveM: real Lua 5.4, natives that check and record their calls, and clips played by szio."""

import base64
import io
import json
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from lupa.lua54 import LuaRuntime, lua_type
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation
from szio.gta5.cwxml.clipdictionary import YCD

from engine_bridge.fivem import ped

# Each native's arguments, less its pointers: whole number, float, boolean or string.
NATIVES = {
    "shared": "GetCurrentResourceName: GetGameTimer:",
    "server": "GetPlayerName:i GetPlayers: LoadResourceFile:ss SaveResourceFile:sssi",
    "client": """GetHashKey:s RequestModel:i HasModelLoaded:i SetModelAsNoLongerNeeded:i CreatePed:iiffffbb
    DeleteEntity:i PlayerPedId: GetEntityCoords:ib SetEntityCoordsNoOffset:ifffbbb FreezeEntityPosition:ib
    GetGroundZFor_3dCoord:fffb SetBlockingOfNonTemporaryEvents:ib SetPedCanRagdoll:ib SetEntityInvincible:ib
    SetPedCanPlayAmbientAnims:ib SetPedCanLegIk:ib SetEntityCollision:ibb SetEntityVisible:ibb
    SetPedDefaultComponentVariation:i DoesAnimDictExist:s RequestAnimDict:s HasAnimDictLoaded:s
    RemoveAnimDict:s TaskPlayAnim:issffiifbbb IsEntityPlayingAnim:issi SetEntityAnimSpeed:issf
    SetEntityAnimCurrentTime:issf ForcePedAiAndAnimationUpdate:ibb CreateCamWithParams:sfffffffbi
    RenderScriptCams:bbibb DestroyCam:ib SetCamCoord:ifff SetCamRot:ifffi SetCamFov:if GetPedBoneCoords:iifff
    SetWeatherTypeNowPersist:s SetOverrideWeather:s ClearOverrideWeather: ClearWeatherTypePersist:
    NetworkOverrideClockTime:iii NetworkClearClockTimeOverride: PauseClock:b SetFocusPosAndVel:ffffff
    ClearFocus: RequestCollisionAtCoord:fff HasCollisionLoadedAroundEntity:i HideHudAndRadarThisFrame:
    SetPedDensityMultiplierThisFrame:f SetVehicleDensityMultiplierThisFrame:f GetActiveScreenResolution:
    StartExpensiveSynchronousShapeTestLosProbe:ffffffiii GetShapeTestResult:i""",
}
TYPES = {"i": int, "f": float, "b": bool, "s": bytes}
RUNTIME = b"""
local threads, handlers, commands = {}, {}, {}
Wait = coroutine.yield
function CreateThread(body) threads[#threads + 1] = { coroutine.create(body), 0 } end
function AddEventHandler(name, handler) handlers[name] = handler end
RegisterNetEvent = AddEventHandler
function RegisterCommand(name, handler, restricted) assert(restricted); commands[name] = handler end
function Command(caller, words) commands.foura(caller, words) end
function Deliver(name, from, ...)
    local values = table.pack(...)
    CreateThread(function() source = from; handlers[name](table.unpack(values, 1, values.n)) end)
end
function Tick(now)
    local waiting = threads
    threads = {}
    for _, thread in ipairs(waiting) do
        if now >= thread[2] then thread[2] = now + (select(2, assert(coroutine.resume(thread[1]))) or 0) end
        if coroutine.status(thread[1]) ~= 'dead' then threads[#threads + 1] = thread end
    end
    return #threads
end
io = { readdir = function(path)
    local names = List(path)
    return { lines = function() return function() return table.remove(names) end end, close = function() end }
end }
source, load, os = 0, nil, nil
"""
PLAYER, PLAYER_PED = 7, 1
MARKS = {18905: "#f00", 52301: "#0f0", 31086: "#00f"}
"""The left hand, the right foot and the head, as screenshots show them."""


class Clip:
    """A .ycd.xml, as szio reads it."""

    def __init__(self, path):
        self.dictionary = YCD.from_xml_file(str(path))
        (self.animation,) = self.dictionary.animations
        frames, self.tracks = self.animation.frame_count, {}
        for bone, data in zip(
            self.animation.bone_ids, self.animation.sequences[0].sequence_data, strict=True
        ):
            rows = [[channel.get_value(frame, []) for channel in data.channels] for frame in range(frames)]
            if len(data.channels) == 1:
                rows = [[getattr(row[0], axis) for axis in "xyzw"[: 3 + bone.format]] for row in rows]
            self.tracks[bone.track, bone.bone_id] = np.array(rows)

    def forward(self, bones=ped.BONES):
        """Each bone's rotation and place from the ped's position, by tag."""
        posed = {}
        for bone in bones:
            turn, place = Rotation.from_quat(self.tracks[1, bone.tag]), self.tracks[0, 0]
            if bone.parent:
                above, start = posed[bone.parent]
                turn, place = above * turn, start + above.apply(bone.place)
            posed[bone.name] = turn, place
        return {bone.tag: posed[bone.name] for bone in bones}


def to_lua(lua, value):
    """As JSON or an event may deliver it: a float with nothing after the point arrives as a whole number."""
    if isinstance(value, dict):
        return lua.table_from({to_lua(lua, key): to_lua(lua, item) for key, item in value.items()})
    if isinstance(value, list):
        return lua.table_from([to_lua(lua, item) for item in value])
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.encode() if isinstance(value, str) else value


def from_lua(value):
    return {key: from_lua(item) for key, item in value.items()} if lua_type(value) == "table" else value


class Game:
    """A server with one player. Tests replace entries of `answers` to change how the game behaves."""

    def __init__(self, resource, window=(640, 360)):
        self.resource, self.window, self.now = Path(resource), window, 0
        self.calls, self.log, self.pictures, self.peds = defaultdict(list), [], [], {}
        self.streamed = {
            path.name[:-8].encode(): Clip(path).forward() for path in resource.glob("*/*.ycd.xml")
        }
        self.server, self.client = (LuaRuntime(encoding=None, unpack_returned_tuples=True) for _ in range(2))
        self.answers = self._answers()
        manifest = LuaRuntime().execute(
            "local m = {}; load(..., 'manifest', 't', setmetatable({}, { __index = function(_, key) return "
            "function(v) m[key] = type(v) == 'table' and table.concat(v, ' ') or v end end }))(); return m",
            (resource / "fxmanifest.lua").read_text(),
        )
        assert (manifest.fx_version, manifest.game, manifest.dependency) == (
            "cerulean",
            "gta5",
            "screenshot-basic",
        )
        for side, scripts in (("server", manifest.server_script), ("client", manifest.client_scripts)):
            lua = getattr(self, side)
            lua.execute(RUNTIME)
            for name, signature in (
                word.split(":") for word in f"{NATIVES['shared']} {NATIVES[side]}".split()
            ):
                lua.globals()[name.encode()] = self._native(name, signature)
            self._connect(side, lua.globals())
            lua.execute(b"setmetatable(_G, { __index = function(_, name) error('no global ' .. name) end })")
            for script in [manifest.shared_script, *scripts.split()]:
                lua.execute((resource / script).read_bytes())

    def _native(self, name, signature):
        def call(*values):
            assert [type(value) for value in values] == [TYPES[letter] for letter in signature], name
            self.calls[name].append(values)
            return self.answers.get(name, lambda *_: None)(*values)

        return call

    def _connect(self, side, names):
        def send(lua, event, sender, values):
            lua.globals().Deliver(event, sender, *(to_lua(lua, from_lua(value)) for value in values))

        def listing(path):
            folder = self.resource / path.decode().removeprefix("@foura_fivem/")
            return to_lua(self.server, [".", *(p.name for p in folder.iterdir())])

        if side == "client":
            names.TriggerServerEvent = lambda event, *values: send(self.server, event, PLAYER, values)
            return
        names.TriggerClientEvent = lambda event, to, *values: (
            to == PLAYER and send(self.client, event, 0, values)
        )
        names.print = lambda line: self.log.append(line.decode())
        names.json = to_lua(self.server, {"decode": lambda text: to_lua(self.server, json.loads(text))})
        names.List = listing
        export = {"requestClientScreenshot": lambda _, *values: self.answers["screenshot"](*values)}
        names.exports = to_lua(self.server, {"screenshot-basic": export})

    def _answers(self):
        def create(_, model, x, y, z, heading, *flags):
            handle = 100 + len(self.calls["CreatePed"])
            self.peds[handle] = SimpleNamespace(place=(x, y, z), heading=heading, clip=None, phase=0, shown=0)
            return handle

        def move(entity, x, y, z, keep_tasks, *flags):
            if entity in self.peds:
                vars(self.peds[entity]).update(place=(x, y, z), **({} if keep_tasks else {"clip": None}))

        def vector(point):
            return self.client.table_from(dict(zip((b"x", b"y", b"z"), map(float, point), strict=True)))

        return {
            "GetCurrentResourceName": lambda: b"foura_fivem",
            "GetGameTimer": lambda: self.now,
            "GetPlayers": lambda: to_lua(self.server, [str(PLAYER)]),
            "GetPlayerName": lambda player: b"someone" if player == PLAYER else None,
            "LoadResourceFile": lambda _, name: (self.resource / name.decode()).read_bytes(),
            "SaveResourceFile": lambda _, name, data, n: (
                (self.resource / name.decode()).write_bytes(data[:n]) > 0
            ),
            "GetHashKey": lambda name: int.from_bytes(name) % 1_000_003,
            "HasModelLoaded": lambda model: (model,) in self.calls["RequestModel"],
            "CreatePed": create,
            "DeleteEntity": self.peds.pop,
            "PlayerPedId": lambda: PLAYER_PED,
            "GetEntityCoords": lambda *_: vector((1, 2, 3)),
            "SetEntityCoordsNoOffset": move,
            "GetGroundZFor_3dCoord": lambda *_: (True, self.last("SetFocusPosAndVel")[2] - 1),
            "HasCollisionLoadedAroundEntity": lambda _: True,
            "StartExpensiveSynchronousShapeTestLosProbe": lambda *_: 1,
            "GetShapeTestResult": lambda _: (2, 0),
            "DoesAnimDictExist": lambda name: name in self.streamed,
            "HasAnimDictLoaded": lambda name: (name,) in self.calls["RequestAnimDict"],
            "TaskPlayAnim": lambda entity, name, *_: setattr(self.peds[entity], "clip", self.streamed[name]),
            "IsEntityPlayingAnim": lambda entity, *_: self.peds[entity].clip is not None,
            "SetEntityAnimCurrentTime": lambda entity, _, __, time: setattr(
                self.peds[entity], "phase", time % 1
            ),
            "CreateCamWithParams": lambda *_: 50,
            "GetActiveScreenResolution": lambda: self.window,
            "GetPedBoneCoords": lambda entity, tag, *_: vector(self.bone(self.peds[entity], tag)),
            "screenshot": self._screenshot,
        }

    def last(self, native):
        return self.calls[native][-1]

    def bone(self, figure, tag):
        places = figure.clip[tag][1]
        place = places[round(figure.shown * (len(places) - 1))]
        return figure.place + Rotation.from_euler("z", figure.heading, degrees=True).apply(place)

    def _screenshot(self, player, options, answer):
        assert (player, options[b"encoding"], self.last("RenderScriptCams")[0]) == (PLAYER, b"jpg", True)
        _, pitch, roll, yaw, _ = self.last("SetCamRot")
        turn = Rotation.from_euler("ZXY", [yaw, pitch, roll], degrees=True)
        focal = self.window[1] / 2 / np.tan(np.radians(self.last("SetCamFov")[1]) / 2)
        picture, file = Image.new("RGB", self.window), io.BytesIO()
        for figure in self.peds.values():
            for tag, colour in MARKS.items():
                x, y, z = turn.inv().apply(self.bone(figure, tag) - self.last("SetCamCoord")[1:])
                ImageDraw.Draw(picture).circle(np.divide(self.window, 2) + (x, -z) / y * focal, 5, colour)
        picture.save(file, "jpeg")
        self.pictures.append(file.getvalue())
        answer(False, b"data:image/jpeg;base64," + base64.b64encode(file.getvalue()))

    def command(self, *words, caller=0):
        self.server.globals().Command(caller, to_lua(self.server, list(words)))

    def play(self, until=lambda: False):
        """Draw frames until the scripts have nothing left to do."""
        for _ in range(20_000):
            self.now += 100
            # A pose appears a frame after it is set.
            for figure in self.peds.values():
                figure.shown = figure.phase
            if not sum(lua.globals().Tick(self.now) for lua in (self.server, self.client)) or until():
                return self
        raise AssertionError(f"the scripts never end: {self.log}")

    def film(self):
        self.command("start")
        return self.play()


@pytest.fixture(scope="session")
def fivem():
    return SimpleNamespace(Clip=Clip, Game=Game)
