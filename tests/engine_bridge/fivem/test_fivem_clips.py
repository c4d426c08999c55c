""".ycd.xml, read by szio and compared with the BVH of the same motion."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pybvh
import pytest
from scipy.spatial.transform import Rotation

from engine_bridge import export
from engine_bridge.fivem import ped, ycd
from skeletal import contacts, skeleton
from skeletal import rotations as rot
from skeletal.bvh import write_bvh
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.retarget import load_motion

TAGS = {bone.name: bone.tag for bone in ped.BONES}
LIMBS = [("Thigh", "Calf"), ("Calf", "Foot"), ("UpperArm", "Forearm"), ("Forearm", "Hand")]
FINGERS = [(f"Finger{finger}{part}", f"Finger{finger}{part + 1}") for finger in range(5) for part in (0, 1)]


@pytest.fixture(scope="module")
def game_bones(data):
    """The skeleton as Sollumz has it, at full precision and with the fingers' places."""
    items = list(ElementTree.parse(data / "formats/gta-ped-skeleton/BoneProperties.xml").getroot())[:121]
    names = [item.findtext("Name") for item in items]
    return [
        ped.Bone(
            name.removeprefix("SKEL_"),
            int(item.find("Tag").get("value")),
            names[parent].removeprefix("SKEL_")
            if (parent := int(item.find("ParentIndex").get("value"))) >= 0
            else "",
            "",
            *(tuple(map(float, item.find(part).attrib.values())) for part in ("Translation", "Rotation")),
        )
        for name, item in zip(names, items, strict=True)
        if name.startswith("SKEL_")
    ]


def compare(motion, bones, pairs, fivem, folder):
    """Degrees between the directions of bones, and metres between the places of limb joints, in each file."""
    export(motion, folder / "a.ycd.xml")
    write_bvh(motion, folder / "a.bvh")
    clip, bvh = fivem.Clip(folder / "a.ycd.xml"), pybvh.read_bvh_file(folder / "a.bvh", "+y")
    ours = bvh.joint_positions()
    ours = (ours - np.multiply(ours[0][0], (1, 0, 1)))[..., [0, 2, 1]] * (-1, 1, 1) * ped.stride(motion)
    posed, ours = clip.forward(bones), dict(zip(bvh.joint_names, ours.swapaxes(0, 1), strict=True))
    both = {
        bone.name: (posed[bone.tag][1] + clip.tracks[5, 0] + rot.Z, ours[bone.joint]) for bone in ped.BONES
    }
    angles = []
    for start, end in ((side + a, side + b) for side in ("L_", "R_") for a, b in pairs):
        theirs, own = rot.normalize(np.subtract(both[end], both[start]))
        angles.append(np.degrees(2 * np.arcsin(np.linalg.norm(theirs - own, axis=-1) / 2)))
    ends = [side + name for side in ("L_", "R_") for name in {name for pair in LIMBS for name in pair}]
    return np.array(angles), np.linalg.norm([np.subtract(*both[name]) for name in ends], axis=-1)


def test_limbs_point_as_in_the_bvh(flailing, stroll, fivem, tmp_path):
    turning = stroll(2.0).transformed(rot.about(rot.Y, 2.0), np.array([3.0, 0, -1]))
    for motion in (flailing(spread=1.0), turning):
        angles, distances = compare(motion, ped.BONES, LIMBS, fivem, tmp_path)
        assert angles.max() < 0.05
    assert distances.max() < 0.15


def test_the_games_own_skeleton_follows_motion_capture(game_bones, data, fivem, tmp_path):
    assert {bone[:3] for bone in game_bones} == {bone[:3] for bone in ped.BONES}
    names = ["pybvh/cmu_12_01_walk", "bvh_python/test_mocapbank", "animated_drawings/jesse_dance"]
    for name in names:
        motion = load_motion(data / "bvh" / f"{name}.bvh")
        motion = motion.take(np.arange(0, len(motion), len(motion) // 40))
        angles, distances = compare(motion, game_bones, LIMBS + FINGERS, fivem, tmp_path)
        print(
            f"{name}: directions within {angles.max():.3f}°; "
            f"joints {100 * distances.mean():.1f} cm apart on average, {100 * distances.max():.1f} at most"
        )
        assert angles.max() < 0.1
        # Places differ as the two bodies do: a ped has a long trunk for its legs.
        assert distances.max() < 0.3


def test_no_bone_is_twisted_about_its_length(game_bones, fivem, tmp_path):
    """Directions cannot show roll. Posed as the ped is at rest, each bone must be near its rest rotation."""
    pose = skeleton.RELAXED_POSE.copy()
    pose[skeleton.both("Arm")] = rot.about(rot.Z, np.radians([-57, 57]))
    export(Motion(np.zeros(1), pose[None], np.array([[0, 0.93, 0]])), tmp_path / "a.ycd.xml")
    tracks = fivem.Clip(tmp_path / "a.ycd.xml").tracks
    for bone in game_bones[1:]:
        turn = Rotation.from_quat(bone.turn).inv() * Rotation.from_quat(tracks[1, bone.tag][0])
        assert np.degrees(turn.magnitude()) < (45 if "Finger" in bone.name else 7), bone.name


@pytest.mark.parametrize("size", [0.8, 1.2])
def test_planted_feet_stay_on_the_ground(size, stroll, fivem, tmp_path):
    motion = stroll(offsets=skeleton.REST_OFFSETS * size)
    export(motion, tmp_path / "a.ycd.xml")
    clip = fivem.Clip(tmp_path / "a.ycd.xml")
    toe = clip.forward()[TAGS["L_Toe0"]][1] + clip.tracks[5, 0] + rot.Z
    for planted in contacts.runs(contacts.foot_contacts(motion)[:, 2]):
        assert np.ptp(toe[planted], axis=0).max() < 0.02
        np.testing.assert_allclose(toe[planted, 2], 0.042, atol=0.015)
    np.testing.assert_allclose(clip.tracks[5, 0][-1], (0, 3 / size, 0), atol=0.08)


def test_the_file_keeps_the_rules_of_the_binary_format(flailing, fivem, tmp_path):
    motion = flailing(frames=40)
    rotations = motion.rotations * np.random.default_rng(0).choice([-1, 1], (40, 54, 1))
    rotations[:, 0] = rot.about(rot.Y, np.linspace(0, 4 * np.pi, 40))
    rotations[:, skeleton.FINGERS] = -skeleton.RELAXED_POSE[skeleton.FINGERS]
    motion = replace(motion, times=3 + np.arange(40) / 25, rotations=rotations)
    export(motion.take(np.delete(np.arange(40), [7, 8])), tmp_path / "a.ycd.xml")
    clip = fivem.Clip(tmp_path / "a.ycd.xml")
    animation, (entry,) = clip.animation, clip.dictionary.clips
    assert (animation.frame_count, animation.duration, entry.end_time) == (40, 39 / 25, 39 / 25)
    assert (entry.animation_hash, animation.unknown10) == (animation.hash, 16)
    assert list(clip.tracks) == [(0, 0), *((1, tag) for tag in sorted(TAGS.values())), (5, 0), (6, 0)]
    for values in (values for (track, _), values in clip.tracks.items() if track == 1):
        assert (np.sum(values[1:] * values[:-1], axis=1) > 0).all()
    channels = [channel for data in animation.sequences[0].sequence_data for channel in data.channels]
    assert {"StaticQuaternion", "StaticFloat", "QuantizeFloat"} == {channel.type for channel in channels}
    for channel in channels:
        if channel.type == "StaticQuaternion":
            assert channel.value.w >= 0
        if channel.type == "QuantizeFloat":
            steps = (np.array(channel.values) - channel.offset) / channel.quantum
            assert (len(steps), steps.min()) == (40, 0) and steps.max() <= 1 << 20


@pytest.mark.parametrize(
    ("stem", "name"),
    [("Café <Walk> & ]]>", "cafe_walk"), ("走る", "motion"), ("hash_12", "hash-12"), ("a@b", "a@b")],
)
def test_the_clip_has_a_name_that_the_game_can_hash(stem, name, flailing, fivem, tmp_path):
    for _ in range(2):
        export(flailing(frames=1), tmp_path / f"{stem}.YCD.xml")
    (entry,) = fivem.Clip(tmp_path / f"{stem}.YCD.xml").dictionary.clips
    assert (entry.hash, entry.name) == (name, f"pack:/{name}.clip")
    assert entry.end_time > 0


def test_a_clip_past_sixteen_bits_is_refused(flailing, tmp_path):
    motion = replace(flailing(frames=4), times=np.array([0, 1, 2, ycd.MAX_FRAMES]) / 30)
    with pytest.raises(InputError, match=r"a\.ycd\.xml: 65,001 frames .* 65,000"):
        export(motion, tmp_path / "a.ycd.xml")
