from imhoff.commands import main

raise SystemExit(main())
