"""Other tools' files of hand keypoints and of scenes.

Reading:

- ``keypoints``: what every file is read into, and how its points, sides and frames are recognised.
- ``numpy_arrays``: .npy and .npz files, in metres or in pixels.
- ``coco``: COCO's JSON, in pixels.
- ``cvat``: CVAT's XML, in pixels.

Writing:

- ``cvat_task``: a camera's images and hands, to correct in CVAT.
- ``mujoco_scene``: hands and objects, to replay in MuJoCo.
"""
