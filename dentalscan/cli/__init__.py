"""The `dentalscan` command. Nothing here imports numpy or torch until a job runs, so `--help` is instant."""
