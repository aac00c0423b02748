import sys

from iommulab.cli import main

sys.exit(main())
