package engine

import (
	"context"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// An import is one trace. The upload's span is the parent of each open and finish
// item, and an open item's span is the parent of its batch's items. The parent
// travels as traceparent in the envelope's extra.

// Tracer is the global provider's tracer for rowstep.
func Tracer() trace.Tracer { return otel.Tracer("github.com/rowstep/rowstep/workflow") }

// ImportAttribute names the import that a span belongs to.
func ImportAttribute(id string) attribute.KeyValue { return attribute.String("rowstep.import", id) }

// WithTrace returns a copy of extra that names the span in ctx as the parent.
func WithTrace(ctx context.Context, extra map[string]string) map[string]string {
	carrier := propagation.MapCarrier{}
	maps.Copy(carrier, extra)
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier
}

// ContinueTrace returns a context whose span is the parent that extra names.
func ContinueTrace(ctx context.Context, extra map[string]string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(extra))
}

// EndSpan ends a span, as failed unless err is nil.
func EndSpan(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}
