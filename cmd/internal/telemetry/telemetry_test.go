package telemetry_test

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/rowstep/rowstep/cmd/internal/telemetry"
)

func TestVariables(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=COLLECTOR "
	for _, c := range []struct{ variables, service, refusal string }{
		{variables: ""},
		{variables: endpoint, service: "rowstep"},
		{variables: endpoint + "OTEL_SERVICE_NAME=shop", service: "shop"},
		{variables: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=COLLECTOR/v1/traces", service: "rowstep"},
		{variables: endpoint + "OTEL_SDK_DISABLED=true"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=none"},
		{variables: endpoint + "OTEL_TRACES_SAMPLER=always_off"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=zipkin", refusal: "otlp or none"},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", refusal: "http/protobuf"},
		{variables: "OTEL_EXPORTER_OTLP_ENDPOINT=no-url", refusal: "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL"},
	} {
		t.Run(c.variables, func(t *testing.T) {
			collector := newCollector(t)
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
			t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, strings.Replace(value, "COLLECTOR", collector.URL, 1))
			}
			otel.SetTracerProvider(noop.NewTracerProvider())

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			shutdown, err := telemetry.Start(ctx)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v, want %q", err, c.refusal)
				}
				return
			}
			check(t, err)
			_, s := otel.Tracer("test").Start(ctx, "work")
			s.End()
			cancel() // as by Ctrl-C
			check(t, shutdown(ctx))

			got := ""
			for _, s := range collector.received() {
				got += s.service
			}
			if got != c.service {
				t.Errorf("the spans are from %q, want %q", got, c.service)
			}
		})
	}
}
