import os
import sys

sys.path.append(os.path.dirname(os.path.dirname(__file__)))

if sys.argv[1:] == ["--index"]:
    from runner.programs import write_index

    write_index()
else:
    from runner.main import main

    main()
