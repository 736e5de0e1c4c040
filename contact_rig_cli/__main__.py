"""``python -m contact_rig_cli``."""

from contact_rig_cli.main import main

raise SystemExit(main())
