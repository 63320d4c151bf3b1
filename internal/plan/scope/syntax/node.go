// Package syntax parses the part of Expr in which conditions and formulas are written.
//
// The words and the precedence of the operators come from Expr's own packages. Its
// parser is left out because it calls methods by name, which makes the linker keep every
// exported method of the whole program.
package syntax

// A Node is an expression.
type Node interface {
	// Offset is where a message about the node should point, in characters.
	Offset() int
	// String is the node as it was written.
	String() string
}

type place struct {
	offset int
	text   string
}

func (p place) Offset() int    { return p.offset }
func (p place) String() string { return p.text }

type (
	// Nil is the word nil.
	Nil struct{ place }
	// Bool is true or false.
	Bool struct {
		place
		Value bool
	}
	// Text is a text in quotes, or the name after a dot.
	Text struct {
		place
		Value string
	}
	// Number has its digits as they were written, so none is rounded away.
	Number struct {
		place
		Value string
	}
	// Name is a word that stands for a value.
	Name struct{ place }
	// Member is Node.property or Node[Property].
	Member struct {
		place
		Node, Property Node
	}
	// Call is Function(Arguments).
	Call struct {
		place
		Function  string
		Arguments []Node
	}
	// Array is [Nodes].
	Array struct {
		place
		Nodes []Node
	}
	// Unary is Operator Node.
	Unary struct {
		place
		Operator string
		Node     Node
	}
	// Binary is Left Operator Right.
	Binary struct {
		place
		Operator    string
		Left, Right Node
	}
	// Choice is If ? Then : Else.
	Choice struct {
		place
		If, Then, Else Node
	}
)
