"""Who is studied: cohort files, and the paper's cohorts from an ADNI or BIDS folder."""
