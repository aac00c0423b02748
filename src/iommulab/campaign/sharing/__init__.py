"""Records how a campaign was asked for, and packs campaigns into bundles."""
