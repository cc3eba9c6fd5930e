"""History -> candidates -> verified tasks."""
