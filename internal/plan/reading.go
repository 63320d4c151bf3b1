package plan

// Reading is the part of a plan that says how a sheet becomes records, beyond its columns.
type Reading struct{}
