"""What the stages share: the skeleton, motion, keypoints, cameras and their files."""
