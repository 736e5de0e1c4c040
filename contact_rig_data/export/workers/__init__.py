"""Runs the stages of an export, each a list of independent tasks, and reports their progress.

- ``stages.py``: runs one stage on any executor, and tells the caller how far it has got.
- ``local.py``: the executor that uses this machine's cores.
- ``ray_cluster.py``: the executor that uses a Ray cluster.
- ``ray_worker.py``: what runs on a Ray node, which first checks that the node is fit.
- ``process_settings.py``: keeps an export's memory flat and its priority normal.
"""
