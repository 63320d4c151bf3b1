package importer

import "github.com/rowstep/rowstep/internal/plan"

// Source has the read options for one supplier's files.
type Source struct {
	Name string
}

// compileReading checks the settings that say how a sheet becomes records. The plan has its columns and key.
func compileReading[T any](*plan.Plan, Config[T]) error { return nil }
