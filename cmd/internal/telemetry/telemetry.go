// Package telemetry sets up OpenTelemetry tracing for the commands, from the
// standard OTEL_* variables.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// flushTimeout is how long a collector that is down may delay a command's exit.
const flushTimeout = 3 * time.Second

// Start installs a global tracer provider that exports over OTLP/HTTP, and the
// W3C propagator. Unless the environment names an endpoint it changes nothing,
// so a program's own provider stays in place. shutdown sends the spans that are
// left, even if its context has ended.
func Start(ctx context.Context) (shutdown func(context.Context) error, err error) {
	on, err := enabled()
	if err != nil {
		return nil, err
	}
	if !on {
		return func(context.Context) error { return nil }, nil
	}
	// Later options win, so OTEL_SERVICE_NAME replaces the default name.
	process, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "rowstep")),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the trace exporter: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(process))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("spans were not exported", "error", err) }))
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			return fmt.Errorf("send the last spans: %w", err)
		}
		return nil
	}, nil
}

// enabled reads the variables that the SDK leaves to its caller. It refuses
// settings under which the exporter would send spans somewhere else than meant.
func enabled() (bool, error) {
	exporter := strings.ToLower(cmp.Or(os.Getenv("OTEL_TRACES_EXPORTER"), "otlp"))
	endpointName, endpoint := setting("ENDPOINT")
	if endpoint == "" || exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false, nil
	}
	if exporter != "otlp" {
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", exporter)
	}
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return false, fmt.Errorf("%s is not a URL such as http://localhost:4318", endpointName)
	}
	if name, protocol := setting("PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return false, fmt.Errorf("%s is grpc, but spans go over HTTP; set it to http/protobuf and name the collector's HTTP port, usually 4318", name)
	}
	return true, nil
}

// setting returns the exporter's variable for traces, or else the one for all signals.
func setting(suffix string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}
