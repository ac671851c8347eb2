from nearmost_cli import main

raise SystemExit(main())
