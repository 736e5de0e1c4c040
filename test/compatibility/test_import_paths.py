"""Every name that a release showed in its manual, or listed in an ``__all__``, still imports."""

import pytest
from screen import qt_problem

RELEASED = {
    "contact_rig": "marks taxonomy",
    "contact_rig.errors": "ContactRigError",
    "contact_rig.marks": "Mark",
    "contact_rig.rig": "Channel IMAGE_KINDS KINDS Kind Rig load_rig parse_rig",
    "contact_rig.taxonomy": (
        "DEFAULT_FILE NONE Object Task Taxonomy check_growth load_taxonomy parse_taxonomy "
    ),
    "contact_rig_bringup": "sim",
    "contact_rig_bringup.drivers": "node",
    "contact_rig_bringup.operator": "client",
    "contact_rig_bringup.operator.client": "MarkClient",
    "contact_rig_bringup.preflight": "live_preflight simulated_preflight",
    "contact_rig_bringup.sim": (
        "ChannelFaults Faults MATERIALS SCENARIOS SHAPES SimSettings Simulation write_session "
    ),
    "contact_rig_data": "browse calibration labels recording required",
    "contact_rig_data.agreement": "Comparison gather measure",
    "contact_rig_data.bags": "Reader TopicInfo Writer",
    "contact_rig_data.browse": "Band Browser Lane clock_text find_moment plan_lanes",
    "contact_rig_data.calibration": "Baseline Snapshot Snapshots read_snapshots write_snapshots",
    "contact_rig_data.campaign": (
        "Admission CARD_FILES Campaign CardSource DatasetCard SPLITS Split admit "
        "describe_source find_campaign "
    ),
    "contact_rig_data.campaign.audit": "Result audit verdict_of",
    "contact_rig_data.campaign.card": "CARD_FILES CardSource DatasetCard describe_source",
    "contact_rig_data.checks": "Finding Result check",
    "contact_rig_data.checks.report": "render tally",
    "contact_rig_data.draft": "Draft draft_rig",
    "contact_rig_data.export": "pictures run settings",
    "contact_rig_data.export.hdf5": "assemble read write",
    "contact_rig_data.export.lerobot": "Shortcut assemble read write",
    "contact_rig_data.export.rlds": "assemble read write",
    "contact_rig_data.export.run": "export",
    "contact_rig_data.export.settings": "ExportSettings",
    "contact_rig_data.hands": "maps scene",
    "contact_rig_data.hands.maps": "zone_contacts",
    "contact_rig_data.hands.scene": "Scene",
    "contact_rig_data.importing": "KINDS Source import_session parse_source",
    "contact_rig_data.labels": (
        "Decision Disagreement Item Labels MARK_FILE MarkFile Review ReviewError Side "
        "by_episode episode_of episodes_of read_disagreements read_labels read_marks "
    ),
    "contact_rig_data.preflight": (
        "Finding NoPassError PreflightPass Report find_pass last_report save_report "
    ),
    "contact_rig_data.recording": "Recording",
    "contact_rig_data.required": "assert_required",
    "contact_rig_events": (
        "ContactState Cue Detector FingerState Proposer Score Setup pool propose read_truth score "
    ),
    "contact_rig_rqt.monitor": "MonitorPanel",
    "contact_rig_rqt.qt": "Qt QtCore QtGui QtWidgets Signal pg",
    "contact_rig_rqt.review": "ReviewPanel",
    "contact_rig_rqt.session": "SessionPanel",
    "contact_rig_sync": "align filter latency",
    "contact_rig_sync.align": "Aligner ChannelFrame Frame Status",
    "contact_rig_sync.clocks": "ClockFitter ClockFollower ClockPiece ReceiveClock",
    "contact_rig_sync.filter": "LatencySynchronizer",
    "contact_rig_sync.latency": (
        "Alignment Calibration ChannelAlignment Latency Trace calibrate_latency measure_alignment "
    ),
}


@pytest.mark.parametrize("module", RELEASED)
def test_the_released_names_of_a_module_import(module):
    if module.startswith("contact_rig_rqt") and qt_problem():
        pytest.skip(qt_problem())
    if module.startswith(("contact_rig_bringup", "contact_rig_rqt")):
        pytest.importorskip("rclpy.node")
    exec(f"from {module} import {', '.join(RELEASED[module].split())}", {})
