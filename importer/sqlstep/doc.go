// Package sqlstep makes steps whose writes to PostgreSQL or SQLite happen
// exactly once for each record.
package sqlstep
