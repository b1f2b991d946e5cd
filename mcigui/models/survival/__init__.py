"""Cox models of the time to conversion, on the tables that `clinical/` reads."""
