package workflow

import (
	"context"
	"maps"
	"regexp"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// An import is one trace. The upload's span is the parent of each open and finish
// item, and an open item's span is the parent of its batch's items. The parent
// travels as traceparent in the envelope's extra.

func tracer() trace.Tracer { return otel.Tracer("github.com/rowstep/rowstep/workflow") }

func importAttribute(id string) attribute.KeyValue { return attribute.String("rowstep.import", id) }

// startUpload starts the upload's span, and returns the import's metadata.
func startUpload(ctx context.Context, importer string, opts SubmitOptions) (context.Context, trace.Span, map[string]string, error) {
	meta := map[string]string{}
	maps.Copy(meta, opts.Meta)
	if id := strings.TrimSpace(opts.TraceID); id != "" {
		parent, aws := parseTraceID(id)
		if !parent.IsValid() {
			return nil, nil, nil, errorf(ErrInvalidOption, "trace-id: %q is not a traceparent, an X-Amzn-Trace-Id or 32 hex digits", id)
		}
		if ctx = trace.ContextWithRemoteSpanContext(ctx, parent); aws {
			meta["aws_trace_id"] = id
		}
	}
	ctx, span := tracer().Start(ctx, "upload "+importer, trace.WithSpanKind(trace.SpanKindProducer),
		trace.WithAttributes(attribute.String("rowstep.importer", importer)))
	return ctx, span, withTrace(ctx, meta), nil
}

var (
	awsRoot   = regexp.MustCompile(`(?i)(?:^|\bRoot=)1-([0-9a-f]{8})-([0-9a-f]{24})(?:;|$)`)
	awsParent = regexp.MustCompile(`(?i)\bParent=([0-9a-f]{16})(?:;|$)`)
	bareTrace = regexp.MustCompile(`(?i)^[0-9a-f]{32}$`)
)

// parseTraceID rewrites the other forms as a traceparent. A trace must name a
// parent span; where the caller names none, the end of the trace ID stands in.
func parseTraceID(id string) (parent trace.SpanContext, aws bool) {
	if root := awsRoot.FindStringSubmatch(id); root != nil {
		span, flags := root[2][8:], "01"
		if m := awsParent.FindStringSubmatch(id); m != nil {
			span = m[1]
		}
		if strings.Contains(id, "Sampled=0") {
			flags = "00"
		}
		id, aws = "00-"+root[1]+root[2]+"-"+span+"-"+flags, true
	} else if bareTrace.MatchString(id) {
		id = "00-" + id + "-" + id[16:] + "-01"
	}
	ctx := continueTrace(context.Background(), map[string]string{"traceparent": strings.ToLower(id)})
	return trace.SpanContextFromContext(ctx), aws
}

// withTrace returns a copy of extra that names the span in ctx as the parent.
func withTrace(ctx context.Context, extra map[string]string) map[string]string {
	carrier := propagation.MapCarrier{}
	maps.Copy(carrier, extra)
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier
}

func continueTrace(ctx context.Context, extra map[string]string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(extra))
}

func endSpan(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}
