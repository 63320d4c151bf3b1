package workflow

import (
	"context"
	"maps"
	"regexp"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/rowstep/rowstep/internal/engine"
)

// startUpload starts the upload's span, and returns the import's metadata.
func startUpload(
	ctx context.Context, importer string, opts SubmitOptions,
) (context.Context, trace.Span, map[string]string, error) {
	meta := map[string]string{}
	maps.Copy(meta, opts.Meta)
	options := []trace.SpanStartOption{
		trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attribute.String("rowstep.importer", importer)),
	}
	if id := strings.TrimSpace(opts.TraceID); id != "" {
		parent, aws := parseTraceID(id)
		if !parent.IsValid() {
			return nil, nil, nil, errorf(ErrInvalidOption,
				"trace-id: %q is not a traceparent, an X-Amzn-Trace-Id or 32 hex digits", id)
		}
		ctx = trace.ContextWithRemoteSpanContext(ctx, parent)
		if aws {
			meta["aws_trace_id"] = id
		}
		// This holds if the process has no tracer, and so starts no span.
		meta = engine.WithTrace(ctx, meta)
		if aws && !awsDecision.MatchString(id) {
			// The caller leaves the decision to us. A sampler makes one for a trace that has no parent span.
			options = append(options, trace.WithLinks(trace.Link{SpanContext: parent}))
			ctx = trace.ContextWithRemoteSpanContext(ctx, parent.WithSpanID(trace.SpanID{}))
		}
	}
	ctx, span := engine.Tracer().Start(ctx, "upload "+importer, options...)
	return ctx, span, engine.WithTrace(ctx, meta), nil
}

var (
	awsRoot     = regexp.MustCompile(`(?i)(?:^|\bRoot=)1-([0-9a-f]{8})-([0-9a-f]{24})(?:;|$)`)
	awsParent   = regexp.MustCompile(`(?i)\bParent=([0-9a-f]{16})(?:;|$)`)
	awsDecision = regexp.MustCompile(`(?i)\bSampled=([01])(?:;|$)`)
	bareTrace   = regexp.MustCompile(`(?i)^[0-9a-f]{32}$`)
)

// parseTraceID rewrites the other forms as a traceparent. A trace must name a
// parent span; where the caller names none, the end of the trace ID stands in.
func parseTraceID(id string) (parent trace.SpanContext, aws bool) {
	if root := awsRoot.FindStringSubmatch(id); root != nil {
		span, flags := root[2][8:], "00"
		if m := awsParent.FindStringSubmatch(id); m != nil {
			span = m[1]
		}
		if m := awsDecision.FindStringSubmatch(id); m != nil {
			flags = "0" + m[1]
		}
		id, aws = "00-"+root[1]+root[2]+"-"+span+"-"+flags, true
	} else if bareTrace.MatchString(id) {
		id = "00-" + id + "-" + id[16:] + "-01"
	}
	ctx := engine.ContinueTrace(context.Background(), map[string]string{"traceparent": strings.ToLower(id)})
	return trace.SpanContextFromContext(ctx), aws
}
