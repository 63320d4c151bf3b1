package plan

// The public types importer.Importer and importer.Action are defined as the
// handles below. Users see opaque values; the module's own packages open them
// with these functions.

// Handle is the underlying type of importer.Importer.
type Handle struct{ plan *Plan }

// Handle wraps p.
func (p *Plan) Handle() Handle { return Handle{p} }

// Of returns the plan of an *importer.Importer.
func Of[H ~struct{ plan *Plan }](h *H) *Plan { return Handle(*h).plan }

// Action is the underlying type of importer.Action.
type Action struct{ bind Binder }

// A Binder checks an action against its importer and fills in the step's
// runners. The plan has its columns and the steps before this one.
type Binder func(p *Plan, s *Step) error

// NewAction wraps bind.
func NewAction(bind Binder) Action { return Action{bind} }

// BinderOf returns the binder of an importer.Action, nil for the zero value.
func BinderOf[A ~struct{ bind Binder }](a A) Binder { return Action(a).bind }
