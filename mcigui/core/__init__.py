"""What every layer shares: errors, findings, progress, output folders, subjects and visits."""
