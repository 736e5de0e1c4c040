"""Make ``python -m contact_rig_cli`` do the same as ``contact-rig``."""

from contact_rig_cli.main import main

raise SystemExit(main())
