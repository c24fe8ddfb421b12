from imhoff_edge.commands import main

raise SystemExit(main())
