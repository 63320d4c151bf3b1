package telemetry_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/rowstep/rowstep/cmd/internal/telemetry"
)

func TestVariables(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=COLLECTOR "
	for _, c := range []struct{ variables, service, warning string }{
		{variables: ""},
		{variables: endpoint, service: "rowstep"},
		{variables: endpoint + "OTEL_SERVICE_NAME=shop", service: "shop"},
		{variables: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=COLLECTOR/v1/traces", service: "rowstep"},
		{variables: "OTEL_TRACES_EXPORTER=otlp", service: "rowstep"},
		{variables: endpoint + "OTEL_RESOURCE_ATTRIBUTES=a", service: "rowstep", warning: "OTEL_RESOURCE_ATTRIBUTES"},
		{variables: endpoint + "OTEL_PROPAGATORS=pigeon", service: "rowstep", warning: "pigeon"},
		{variables: endpoint + "OTEL_SDK_DISABLED=true"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=none"},
		{variables: endpoint + "OTEL_TRACES_SAMPLER=always_off"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=zipkin", warning: "otlp or none"},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", warning: "http/protobuf"},
		{variables: "OTEL_EXPORTER_OTLP_ENDPOINT=no-url", warning: "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL"},
	} {
		t.Run(c.variables, func(t *testing.T) {
			collector := newCollector(t)
			telemetry.SetDefaultEndpoint(t, collector.URL+"/v1/traces")
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
			t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, strings.Replace(value, "COLLECTOR", collector.URL, 1))
			}
			otel.SetTracerProvider(noop.NewTracerProvider())

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var warnings string
			shutdown := telemetry.Start(ctx, func(err error) { warnings += err.Error() })
			if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("the warnings are %q, want %q", warnings, c.warning)
			}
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

func TestPropagators(t *testing.T) {
	defer otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator())
	t.Setenv("OTEL_TRACES_EXPORTER", "none")
	headers := map[string]string{"xray, tracecontext": "X-Amzn-Trace-Id traceparent tracestate", "none": ""}
	for names, want := range headers {
		t.Setenv("OTEL_PROPAGATORS", names)
		telemetry.Start(t.Context(), func(err error) { t.Error(err) })
		fields := slices.Sorted(slices.Values(otel.GetTextMapPropagator().Fields()))
		if got := strings.Join(fields, " "); got != want {
			t.Errorf("%s sends the headers %q, want %q", names, got, want)
		}
	}
}
