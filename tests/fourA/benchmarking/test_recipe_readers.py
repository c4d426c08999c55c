"""Each shipped recipe on empty or tiny files with its data set's exact names."""

import shutil
from itertools import product

import numpy as np
import pytest

from fourA.benchmarking.catalogue import Catalogue
from fourA.benchmarking.options import Overrides
from fourA.benchmarking.planning import Planner
from fourA.benchmarking.recipe import load_recipe, shipped_recipes
from fourA.benchmarking.splits import divide, names_of_tests
from fourA.benchmarking.units import cut_into_units
from fourA.options import InputError, RecoverOptions


def lay(folder, files):
    """Files are names, or a map from names to a text or to a file to copy."""
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode()) if isinstance(content, str) else shutil.copyfile(content, path)


def plan(name, data, cut=lambda clips, _: [[clip] for clip in clips]):
    recipe = load_recipe(name)
    catalogue = Catalogue(recipe, data)
    return Planner(
        recipe, catalogue, list(divide(recipe, catalogue, names_of_tests(recipe), cut)), Overrides()
    )


def stems(items):
    return sorted(item.clip.path.stem for item in items)


@pytest.fixture(scope="module")
def video(tmp_path_factory, encode):
    folder = tmp_path_factory.mktemp("videos")
    return {
        n: encode(folder / f"{n}.avi", [np.zeros((16, 16, 3), np.uint8)] * n, codec="mpeg4") for n in (31, 32)
    }


@pytest.fixture(scope="module")
def ntu(tmp_path_factory, video):
    folder = tmp_path_factory.mktemp("ntu")
    takes = [(1, 1, 1, 1), (1, 17, 2, 49), (1, 1, 1, 50), (2, 3, 1, 1), (2, 3, 2, 60)]
    dropped = [(1, 2, 1, 8), (1, 2, 1, 9), (13, 19, 2, 27), (18, 1, 1, 1)]
    name = "nturgb+d_rgb/S{:03}C{:03}P{:03}R{:03}A{:03}_rgb.avi".format
    lay(folder, {name(s, c, *rest): video[32] for (s, *rest), c in product(takes + dropped, (1, 2, 3))})
    missing = "Samples with missing skeletons\r\nin NTU RGB+D\r\n\r\nS001C001P002R001A009\r\n"
    lay(folder, {name(1, 2, 2, 1, 8): video[31], "NTU_RGBD_samples_with_missing_skeletons.txt": missing})
    return folder


def test_ntu_views_come_from_camera_and_repeat_and_broken_takes_go_whole(ntu):
    planner = plan("ntu-cvs", ntu)
    (sides,) = planner.splits
    assert stems(sides.train) == [
        f"S001{s}_rgb" for s in ("C002P017R002A049", "C003P001R001A001", "C003P001R001A050")
    ]
    assert {view: [stem[4:16] for stem in stems(trials)] for view, trials in sides.tests.items()} == {
        "0°": ["C002P003R002", "C003P003R001"],
        "45°": ["C001P003R001", "C001P003R002"],
        "90°": ["C002P003R001", "C003P003R002"],
    }
    assert planner.classes[:2] == ["drink water", "punching/slapping other person"]
    assert planner.catalogue.left_out.startswith("7 of 22 clips are left out")


def test_the_other_ntu_protocols(ntu):
    (single,), (subjects,), (views,) = (plan(name, ntu).splits for name in ("ntu-4a", "ntu-cs", "ntu-cv"))
    assert stems(single.train) == ["S001C002P017R002A049_rgb", "S001C003P001R001A001_rgb"]
    assert stems(single.tests["real video"]) == ["S002C003P003R001A001_rgb"]
    assert (len(subjects.train), {t.clip.group for t in subjects.tests["other subjects"]}) == (18, {"3"})
    assert (len(views.train), {stem[4:8] for stem in stems(views.tests["camera 1"])}) == (16, {"C001"})


def test_ntu_takes_smpl_files_of_training_clips_only_and_counts_those_without(ntu):
    poses = "\x04pose"
    trained, tested = "S001C003P001R001A001_rgb", "S002C003P003R001A001_rgb"
    lay(ntu, {f"vibe/{name}/vibe_output.pkl": poses for name in (trained, tested)})
    planner = plan("ntu-4a", ntu)
    made = planner.materials("vibe")[0].synthetic
    assert [(clip.path.parent.name, clip.label) for clip in made.sources] == [(trained, "drink water")]
    assert made.missing == 1
    with pytest.raises(InputError, match=r"rows\.hmmr: .* has no motion file"):
        planner.materials("hmmr")


@pytest.fixture
def h36m(tmp_path):
    takes = {
        "S1": ["TakingPhoto 1", "WalkingDog", "Walking 1", "_ALL", "_ALL 1"],
        "S5": ["Photo", "WalkDog 1", "Sitting", "SittingDown 1", "Discussion 3"],
        "S8": ["Walking"],
        "S11": ["Directions", "Directions 1"],
    }
    cameras = (54138969, 55011271, 58860488, 60457274)
    lay(tmp_path, [f"{s}/Videos/{take}.{c}.mp4" for s in takes for take in takes[s] for c in cameras])
    lay(tmp_path, ["S1/MyPoseFeatures/D2_Positions/Walking 1.54138969.cdf"])
    return tmp_path


def test_h36m_names_and_its_five_training_sets(h36m):
    planner = plan("h36m-4a", h36m)
    assert planner.classes == [
        "Directions",
        "Discussion",
        "Photo",
        "Sitting",
        "SittingDown",
        "WalkDog",
        "Walking",
    ]
    tested = stems(planner.splits[0].tests["whole videos"])
    assert (len(tested), {stem.split(".")[0] for stem in tested}) == (8, {"Directions 1", "Walking"})
    sets = {name: planner.materials(name)[0] for name in planner.recipe.rows}
    counts = {name: (len(own.real), {e.sparse_seed for e in own.real}) for name, own in sets.items()}
    assert counts == {
        "original": (32, {None}),
        "single": (8, {None}),
        "extracted": (32, {0}),
        "single-extracted": (8, {0}),
        "4a": (0, set()),
    }
    single = [example.clip for example in sets["single"].real]
    assert (
        single == [example.clip for example in sets["single-extracted"].real] == sets["4a"].synthetic.sources
    )
    assert len({clip.view for clip in single}) > 1 and sets["4a"].synthetic.settings.recovery.sparse == "res"


def test_h36m_units_from_the_users_list(h36m):
    video = "S8/Videos/Walking.55011271.mp4"
    lay(
        h36m,
        {"units.csv": f"{video},Walking,0,2\n{video},Sitting,2,3.5\nS1/Videos/WalkingDog.54138969.mp4,x,0,1"},
    )
    (sides,) = plan("h36m-4a", h36m, lambda *given: cut_into_units(*given, RecoverOptions(), 1, None)).splits
    units = sides.tests["unit actions"]
    assert [(unit.clip.label, unit.clip.start, unit.clip.end) for unit in units] == [
        ("Walking", 0, 2),
        ("Sitting", 2, 3.5),
    ]
    assert units[0].whole == units[1].whole


def test_uestc_front_is_camera_1_and_the_moving_camera_is_unused(tmp_path):
    kinds = product((0, 39), range(1, 9), ("01", "118"), (1, 2))
    lay(tmp_path, ["RGBvideo/a{}_d{}_p{}_c{}_color.avi".format(*kind) for kind in kinds])
    splits = plan("uestc", tmp_path).splits
    assert [len(sides.train) for sides in splits] == [32, *[4] * 7, 44, 16]
    assert [len({t.stratum for trials in s.tests.values() for t in trials}) for s in splits] == [
        *[7] * 8,
        4,
        4,
    ]
    assert {record.clip.view for record in splits[8].train} == {"front", "V2", "V4", "V6"}
    assert {trial.clip.view for trial in splits[8].tests["CV-II"]} == {"V1", "V3", "V5", "V7"}


def test_hmdb51_flags_by_class_and_split(tmp_path):
    names = ["#2_Gum_(a)_[b]_chew_h_nm_np1_fr_med_0", "b", "c"]
    for label, flags in {"chew": ("120", "201", "012"), "brush_hair": ("211", "121", "112")}.items():
        lay(tmp_path, [f"{label}/{name}.avi" for name in names])
        for number, own in enumerate(flags, start=1):
            lines = "".join(f"{name}.avi {flag} \n" for name, flag in zip(names, own, strict=True))
            lay(tmp_path, {f"splits/{label}_test_split{number}.txt": lines})

    def chewing(items):
        return [names.index(item.clip.path.stem) for item in items if item.clip.label == "chew"]

    sides = [(chewing(s.train), chewing(s.tests["three splits"])) for s in plan("hmdb51", tmp_path).splits]
    assert sides == [([0], [1]), ([2], [0]), ([1], [2])]
    shutil.rmtree(tmp_path / "splits")
    with pytest.raises(InputError, match="has no list that fits"):
        plan("hmdb51", tmp_path)


def test_ucf101_lists_and_nested_shares(tmp_path):
    folders = {"HandstandPushups": "HandStandPushups", "YoYo": "YoYo"}
    names = [f"{label}/v_{stem}_g{g:02}_c01.avi" for label, stem in folders.items() for g in range(1, 22)]
    lay(tmp_path, [f"UCF-101/{name}" for name in names])
    for n in (1, 2, 3):
        train = "".join(f"{name} 1\r\n" for name in names if f"g0{n}" not in name)
        test = "".join(f"{name}\r\n" for name in names if f"g0{n}" in name)
        lay(tmp_path, {f"lists/trainlist0{n}.txt": train, f"lists/testlist0{n}.txt": test})
    planner = plan("ucf101", tmp_path)
    assert stems(planner.splits[1].tests["three splits"]) == ["v_HandStandPushups_g02_c01", "v_YoYo_g02_c01"]
    whole, half, tenth = (set(planner.materials(f"real-{p}")[1].real) for p in (100, 50, 10))
    assert (len(whole), len(half), len(tenth)) == (40, 20, 4) and whole > half > tenth
    assert set(planner.materials("mixed-10")[1].synthetic.sources) == {example.clip for example in tenth}
    (cell,) = planner.cells("four-streams-10", (), [0])
    parts = [(job.model, bool(job.material.synthetic)) for job in cell.jobs[0][0]]
    assert parts == [("tsn", False), ("tsn-flow", False), ("tsn", True), ("tsn-flow", True)]
    assert cell.weights == [1, 1, 0.5, 2]


def test_kinetics_labels_replacements_and_one_shot(tmp_path, video):
    rows = {
        "train": {
            "a_b_c_d_e_f": "push up",
            "-bbbbbbbbbb": "push up",
            "ccccccccccc": '"hugging"',
            "d" * 11: "yoga",
        },
        "val": {"_eeeeeeeee_": "push up", "f" * 11: "hugging", "g" * 11: "hugging"},
    }
    for part, labels in rows.items():
        lines = [f"{label},{name},5,15,{part},0" for name, label in (labels | {"z" * 11: "hugging"}).items()]
        lay(
            tmp_path,
            {
                f"k400/annotations/{part}.csv": "\n".join(
                    ["label,youtube_id,time_start,time_end,split,is_cc", *lines]
                )
            },
        )
        lay(tmp_path, {f"k400/{part}/{name}_000005_000015.mp4": video[31] for name in labels})
    lay(tmp_path, {f"k400/val/{letter * 11}_000005_000015.mp4": "corrupt" for letter in "fg"})
    lay(tmp_path, {f"k400/replacement/{'f' * 11}_000005_000015.mp4": video[31]})
    planner = plan("kinetics-15", tmp_path)
    tested = [(t.clip.path.parent.name, t.clip.label) for t in planner.splits[0].tests["validation"]]
    assert tested == [("replacement", "hugging"), ("val", "push up")]
    assert len(planner.splits[0].train) == 3
    assert sorted(example.clip.label for example in planner.materials("real")[0].real) == [
        "hugging",
        "push up",
    ]


def test_jhmdb_views_and_folds_by_source_video(tmp_path):
    films = ["How_to_run_(2)", "le_film", "Golf@6", "d", "e"]
    kinds = product(("run", "kick_ball"), films, ("fr_goo_0", "fr_bad_12", "ri_med_1"))
    lay(tmp_path, [f"{label}/{film}_{label}_f_cm_np1_{end}.avi" for label, film, end in kinds])
    (sides,), folds = plan("jhmdb-views", tmp_path).splits, plan("jhmdb-folds", tmp_path).splits
    assert (len(sides.train), len(sides.tested), {record.clip.group for record in sides.train}) == (
        20,
        10,
        set(films),
    )
    assert sorted(clip.path for fold in folds for clip in fold.tested) == sorted(
        r.clip.path for r in sides.train
    )
    assert all({r.clip.group for r in fold.train}.isdisjoint(c.group for c in fold.tested) for fold in folds)


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_missing_data_set_is_told_where_to_come_from(name, tmp_path):
    with pytest.raises(InputError, match=r"no such folder\. \w.{80,}$"):
        plan(name, tmp_path / "nothing")
