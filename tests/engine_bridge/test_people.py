from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from engine_bridge.people.body import Zone
from engine_bridge.people.casting import cast
from engine_bridge.people.character import dress
from engine_bridge.people.skinning import skin, skin_transforms
from engine_bridge.scene import Garment
from engine_bridge.staging.settings import Bottom, Hair, People, Top
from engine_bridge.staging.studio import studio_look
from engine_bridge.staging.wardrobe import sample_look
from engine_bridge.surfaces import Surface
from skeletal import contacts, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.skeleton import INDEX


def look(seed, **settings):
    return sample_look(np.random.default_rng(seed), People(**settings))


def posed(actor):
    mesh = dress(actor.look)
    points = skin(skin_transforms(mesh, actor.motion), mesh.vertices, mesh.joints, mesh.weights, True)
    return points[:, mesh.solid]


def test_default_people_are_adults_of_every_build_and_tone():
    looks = [look(seed) for seed in range(200)]
    heights, tones = [each.height for each in looks], [each.skin[0] for each in looks]
    assert 1.5 <= min(heights) < 1.56 and 1.86 < max(heights) <= 1.92
    assert min(tones) < 0.38 and max(tones) > 0.9
    assert np.ptp([each.traits for each in looks], axis=0).min() > 0.75
    thin, heavy = (dress(look(0, weight=weight, height=1.7)) for weight in (0, 1))
    depths = [np.ptp(m.vertices[m.joints[:, 0] == INDEX["Spine"], 2]) for m in (thin, heavy)]
    assert depths[1] > 1.25 * depths[0]


@pytest.mark.parametrize("bottom", get_args(Bottom))
def test_every_outfit_covers_the_trunk_and_the_feet(bottom):
    for seed, hair in enumerate(get_args(Hair)):
        mesh = dress(look(seed, tops=get_args(Top)[seed % 4], bottoms=bottom, hair=hair))
        bare = mesh.joints[mesh.faces[mesh.materials == 0], 0]
        covered = [INDEX["Hips"], INDEX["Spine"], INDEX["Spine1"], *skeleton.both("ToeBase")]
        assert not np.isin(bare, covered).any()
        assert np.isin(skeleton.FINGERS, bare).all()
        assert (~mesh.solid).any() == (bottom == "skirt" or hair in ("bob", "long"))


def test_nobody_can_be_undressed():
    with pytest.raises(InputError, match="must cover"):
        replace(studio_look(), garments=(Garment((Zone.TORSO,), Surface((1, 0, 0)), 0.01),))


def test_clothes_stand_off_the_body_by_their_thickness():
    def chest(thickness):
        suit = Garment((Zone.TORSO, Zone.WAIST, Zone.SEAT), Surface((1, 0, 0)), thickness)
        mesh = dress(replace(studio_look(), garments=(suit,)))
        return np.ptp(mesh.vertices[mesh.joints[:, 0] == INDEX["Spine2"], 2])

    assert chest(0.022) - chest(0.002) == pytest.approx(0.04, abs=0.003)


def test_a_finger_bends_alone(stroll):
    (straight,) = cast([stroll(0)], [studio_look()])
    rotations = straight.motion.rotations.copy()
    rotations[:, INDEX["LeftHandIndex1"]] = rot.about(rot.Z, -1.4)
    bent = replace(straight, motion=replace(straight.motion, rotations=rotations))
    moved = np.linalg.norm(posed(bent) - posed(straight), axis=-1)[0]
    mesh = dress(straight.look)
    assert moved[mesh.joints[mesh.solid, 0] == INDEX["LeftHandIndex3"]].min() > 0.04
    assert moved[mesh.joints[mesh.solid, 0] == INDEX["LeftHandRing3"]].max() < 1e-4


@pytest.mark.parametrize("height", [1.4, 1.75, 2.1])
def test_feet_meet_the_floor_and_do_not_slide(stroll, height):
    walk = stroll(1.5)
    (actor,) = cast([walk], [look(round(100 * height), height=height)])
    assert np.abs(posed(actor)[..., 1].min(axis=1)).max() < 0.005
    planted = contacts.foot_contacts(walk, 0.05)
    steps = np.linalg.norm(np.diff(contacts.sole_points(actor.motion)[..., ::2], axis=0), axis=-1)
    assert steps[planted[1:] & planted[:-1]].mean() * walk.fps < 0.08


def test_a_jump_leaves_the_floor_and_a_lying_body_rests_on_it(stroll):
    walk = stroll(0.5)
    jump = replace(walk, root=walk.root + 0.4 * np.sin(2 * np.pi * walk.times)[:, None] * rot.Y)
    lowest = posed(cast([jump], [look(0)])[0])[..., 1].min(axis=1)
    assert abs(lowest[0]) < 0.005 and abs(lowest[-1]) < 0.005 and lowest.max() > 0.3

    rotations = np.tile(skeleton.RELAXED_POSE, (len(walk), 1, 1))
    rotations[:, 0] = rot.about(rot.X, -np.pi / 2)
    lying = replace(walk, rotations=rotations)
    lying = replace(lying, root=lying.root - contacts.clearance(lying)[:, None] * rot.Y)
    for weight in (0, 1):
        assert -0.081 < posed(cast([lying], [look(0, weight=weight)])[0])[..., 1].min() < 0.005


def test_two_people_keep_their_places_in_units_of_their_legs(stroll):
    first = stroll(0.2)
    second = replace(first, root=first.root + np.array([0.7, 0, 0.4]))
    a, b = (actor.motion for actor in cast([first, second], [look(0, height=1.9), look(1, height=1.5)]))
    legs = [skeleton.leg_length(motion.offsets) / skeleton.leg_length(first.offsets) for motion in (a, b)]
    assert legs[0] == pytest.approx(legs[1], rel=1e-4)
    assert np.allclose((b.root - a.root)[:, ::2], np.multiply(legs[0], (0.7, 0.4)))


def test_no_top_or_bottom_has_the_colour_of_its_wearer():
    for person in map(look, range(300)):
        for garment in person.garments:
            if Zone.TORSO in garment.zones or Zone.SEAT in garment.zones:
                assert np.abs(np.log(np.divide(garment.surface.colour, person.skin))).max() > 0.15
