"""Arrays on disk, the manifest, and publishing."""
