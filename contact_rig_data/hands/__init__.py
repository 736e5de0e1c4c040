"""Human hands, the objects that they handle, and where they touch.

The vocabulary:

- ``geometry``: vectors, rigid transforms, and the frames that ``/tf_static`` links.
- ``skeleton``: the 21 keypoints of a hand, its bones and its joint angles.
- ``cameras``: projects points to pixels, and triangulates pixels to points.
- ``meshes``: reads an object's mesh, and measures distances to its surface.

Reading and measuring a recording:

- ``streams``: a hand, pose or contact map channel as arrays.
- ``scene``: all the streams, meshes and cameras of one recording. Most callers start here.
- ``contact``: where a hand touches an object, from geometry.
- ``force_closure``: whether such contacts can hold the object.
- ``maps``: the coverage, flicker and zones of contact maps.
- ``scores``: errors against a reference recording.

Writing new sessions:

- ``new_session``: copies a recording, and adds channels to the copy.
- ``deriving``: adds contact maps, or hands triangulated from several cameras.
- ``formats``: other tools' files of keypoints and scenes.
- ``importing``: adds the keypoints of such a file.
"""
