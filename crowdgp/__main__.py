from crowdgp.cli import main

raise SystemExit(main())
