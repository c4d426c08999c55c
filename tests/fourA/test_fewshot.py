import json
from dataclasses import replace

import numpy as np
import pytest

import fourA
from dsi.blending import _DETOUR_COST, warp_path
from fourA.clips import Clip, find_clips
from fourA.demo_motions import demo_motions
from fourA.matching import matcher
from fourA.matching.aligner import load_aligner
from fourA.matching.aligner_training import Stretches, seen_from, sphere_views, train_aligner
from fourA.matching.bodies import Body
from fourA.matching.episodes import Sample, episode_accuracy
from fourA.matching.facing import closed_form
from fourA.matching.haa4d import haa4d_clips
from fourA.matching.matcher import Action, class_costs
from fourA.matching.recognition import score_clips
from qgcn.data import views
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.skeleton import INDEX

MOTIONS = demo_motions(2.0)


def performed(name, seed):
    """By someone taller, more slowly, later on, and facing elsewhere."""
    rng = np.random.default_rng(seed)
    motion = MOTIONS[name].with_offsets(1.15 * skeleton.REST_OFFSETS).take(slice(rng.integers(8), None))
    motion = replace(motion, times=motion.times * rng.uniform(1, 1.3)).resampled(30)
    return motion.transformed(rot.about(rot.Y, rng.uniform(1.5, 4.8)), np.array([3.0, 0, -2]))


def action(*people, places=1, **options):
    return Action.of([Body.of(motion) for motion in people], places, fourA.MatchOptions(**options))


def cost(query, *examples, blend=False):
    return class_costs([query], [examples], blend).item()


@pytest.fixture
def folders(tmp_path):
    for seed, name in enumerate(MOTIONS):
        fourA.save_motion(MOTIONS[name], tmp_path / "support" / name / "a.bvh")
        fourA.save_motion(performed(name, seed).mirrored(), tmp_path / "query" / name.upper() / "é 1.npz")
    return tmp_path / "support", tmp_path / "query"


def test_batched_warping_agrees_with_the_single_path(monkeypatch):
    monkeypatch.setattr(matcher, "_DETOUR_COST", _DETOUR_COST)
    monkeypatch.setattr(matcher, "_CELLS_AT_ONCE", 1)
    ours, theirs = np.random.default_rng(0).normal(size=(2, 3, 16, 4))
    costs = matcher.warp_costs(ours, theirs)
    for i, j in np.ndindex(3, 3):
        sizes = np.outer(*(1 + np.square(clip).sum(axis=1) for clip in (ours[i], theirs[j])))
        cells = np.linalg.norm(ours[i][:, None] - theirs[j], axis=-1) / sizes**0.25
        assert costs[i, j] == pytest.approx((warp_path(cells)[1] + warp_path(cells.T)[1]) / 32)


@pytest.mark.parametrize("alignment", ["running", "closed-form", "network", "none"])
def test_alignment_removes_heading_place_and_size(stroll, alignment):
    walk = stroll(2)
    other = walk.with_offsets(1.2 * walk.offsets).transformed(rot.about(rot.Y, 2.0), np.array([4.0, 0, 1]))
    apart = cost(action(other, alignment=alignment), action(walk, alignment=alignment))
    assert apart > 0.3 if alignment == "none" else apart < 0.02


def test_sides_differ_only_without_mirror_images():
    wave = MOTIONS["wave"]
    assert cost(action(wave.mirrored()), action(wave)) < 0.01
    assert cost(action(wave.mirrored()), action(wave, mirror=False)) > 0.3


def test_what_was_not_seen_hardly_counts():
    wave = MOTIONS["wave"]
    rotations, confidence = wave.rotations.copy(), wave.confidence.copy()
    rotations[:, INDEX["LeftUpLeg"]] = rot.about(rot.X, -2.0)
    confidence[:, skeleton.both("UpLeg", "Leg")] = 0
    junk = replace(wave, rotations=rotations)
    hidden = (action(replace(motion, confidence=confidence)) for motion in (junk, wave))
    assert cost(*hidden) < 0.1 * cost(action(junk), action(wave))


def test_two_people_are_paired_the_cheaper_way():
    wave, kick, squat = (MOTIONS[name] for name in ("wave", "kick", "squat"))
    query = action(kick, wave, places=2)
    assert cost(query, action(wave, kick, places=2)) < 0.01
    assert cost(query, action(wave, squat, places=2)) > 0.3
    assert cost(query, action(kick, places=2)) > 0.3


def test_a_blend_covers_what_lies_between_two_examples():
    def raised(radians):
        rotations = MOTIONS["squat"].rotations.copy()
        rotations[:, INDEX["LeftArm"]] = rot.about(rot.Z, radians)
        return action(replace(MOTIONS["squat"], rotations=rotations))

    clips = raised(0), raised(-0.5), raised(0.5)
    assert cost(*clips, blend=True) < 0.5 * cost(*clips)


def test_episodes_count_failures_as_wrong_and_never_ask_an_example():
    support = [Sample(name, action(motion), "a") for name, motion in MOTIONS.items()]
    asked = [replace(sample, group="b") for sample in support]
    failed = [replace(sample, action=None) for sample in asked]
    trials = fourA.Episodes(3, 1, 5)
    assert episode_accuracy(support, asked + failed + support, trials, True) == 0.5
    with pytest.raises(fourA.InputError, match="not also an example"):
        episode_accuracy(support, support, trials, True)
    with pytest.raises(fourA.InputError, match="there are 0"):
        episode_accuracy(support, asked, fourA.Episodes(3, 2), True)


def test_the_command_names_files_folders_and_lists(foura, folders):
    support, query = folders
    (query / "WAVE/broken.bvh").write_text("HIERARCHY")
    (support / "kick/broken.bvh").write_text("HIERARCHY")
    outcome = foura("fewshot", support, query, "--ways", 4, "--episodes", 2, "--workers", 1)
    expected = {str(query / name.upper() / "é 1.npz"): name for name in MOTIONS}
    assert outcome["predictions"] == expected | {str(query / "WAVE/broken.bvh"): None}
    assert (outcome["accuracy"], outcome["episode_accuracy"], len(outcome["failures"])) == (0.8, 0.875, 2)

    for unlabelled in (query / "KICK", query / "KICK/é 1.npz"):
        outcome = foura("fewshot", support, unlabelled, "--workers", 1)
        assert (list(outcome["predictions"].values()), outcome["accuracy"]) == (["kick"], None)
    (listed := query / "list.csv").write_text("SQUAT/é 1.npz,squat,0,1.5\nSQUAT/é 1.npz,kick,0.2,", "utf-8")
    outcome = foura("fewshot", support, listed, "--workers", 1)
    assert (list(outcome["predictions"].values()), outcome["accuracy"]) == (["squat", "squat"], 0.5)

    for words, cause in [
        ((support / "kick", query), "only the class kick"),
        ((support, query / "WAVE/broken.bvh"), "no query can be used"),
        ((support, query / "KICK", "--ways", 2), "episodes need queries in class folders"),
        ((support, query, "--shots", 0), "at least 1"),
        ((support, query, "--people", 3), "1 or 2"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            foura("fewshot", *words, "--workers", 1)


def test_keypoints_from_any_side_match_motion_files(folders, tmp_path):
    rng, queries = np.random.default_rng(0), []
    for seed, name in enumerate(sorted(MOTIONS)):
        motion = performed(name, seed)
        keypoints = views.see(motion, views.camera_for(motion, 0.2, rng))
        keypoints.save(tmp_path / f"{name}.npz")
        queries.append(Clip(tmp_path / f"{name}.npz", ""))
    replace(keypoints, confidence=0 * keypoints.confidence).save(tmp_path / "nobody.npz")
    queries.append(Clip(tmp_path / "nobody.npz", ""))
    classes, scores = score_clips(find_clips(folders[0]), queries, workers=1)
    assert [classes[best] for best in scores[:-1].argmax(axis=1)] == sorted(MOTIONS)
    assert np.isnan(scores[-1]).all()


def test_haa4d_layout_and_protocol(foura, tmp_path):
    legs = [side + name for side in ("Right", "Left") for name in ("UpLeg", "Leg", "Foot")]
    arms = [side + name for side in ("Left", "Right") for name in ("Arm", "ForeArm", "Hand")]
    joints = [INDEX[name] for name in ("Hips", *legs, "Spine2", "Neck", "Neck1", "Head", *arms)]
    root, counts = tmp_path / "dataset", {"wave": 20, "squat": 20, "kick": 2, "jumping_jack": 2}
    for name, count in counts.items():
        (root / "skeletons_3d" / name).mkdir(parents=True)
        fourA.save_motion(MOTIONS[name], tmp_path / "own" / name / "a.npz")
        for number in range(count):
            motion = performed(name, number).transformed(rot.about(rot.X, np.pi + 0.04 * number))
            points = 1000 * (motion.positions()[:, joints] - motion.root[:, None])
            np.save(root / "skeletons_3d" / name / f"{name}_{number:03d}.npy", points)
    info = {"primary_classes": ["wave", "squat"], "additional_classes": ["kick", "jumping_jack", "absent"]}
    (root / "info.json").write_text(json.dumps(info))

    asked = {clip.path.stem for clip in haa4d_clips(root, "query")}
    tests = {f"{name}_{number:03d}" for name in ("wave", "squat") for number in range(10, 20)}
    assert asked == tests | {"kick_000", "jumping_jack_000"}
    outcome = foura("fewshot", tmp_path, root, "--ways", 2, "--shots", 5, "--episodes", 2, "--workers", 1)
    assert (len(outcome["predictions"]), outcome["accuracy"], outcome["episode_accuracy"]) == (22, 1, 1)
    # Sides, up and forward agree with those of motion files.
    own = fourA.fewshot(tmp_path / "own", root, matching=fourA.MatchOptions(mirror=False), workers=1)
    assert own.accuracy == 1 and own.scores.max(axis=1).min() > -0.5


def test_the_views_cover_the_sphere_evenly():
    seen, unseen = sphere_views()
    azimuth, elevation = np.concatenate([seen, unseen]).T
    corners = np.c_[
        np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)
    ]
    nearest = np.degrees(np.arccos(np.sort(corners @ corners.T)[:, -2]))
    assert (len(seen), len(unseen)) == (73, 19) and nearest.min() > 20 and nearest.max() < 24


def test_the_network_beats_the_closed_form_on_a_leaning_body(tmp_path):
    squat = [MOTIONS["squat"]]
    points, truth = seen_from(Stretches(squat).draw(19, np.random.default_rng(0)), sphere_views()[1])
    networks = load_aligner(), load_aligner(train_aligner(squat, tmp_path / "run", 60))
    turns = closed_form(points), *(network.turn(points) for network in networks)
    closed, shipped, trained = (np.degrees(rot.angle_between(turn, truth)).mean() for turn in turns)
    assert max(shipped, trained) < 0.7 * closed < 20
