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
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// flushTimeout is how long a collector that is down may delay a command's exit.
const flushTimeout = 3 * time.Second

// Start installs a global tracer provider that exports over OTLP/HTTP, and the
// propagators that OTEL_PROPAGATORS names. Unless the environment asks for either,
// it changes nothing, so a program's own stay in place.
//
// A variable that cannot be used never stops a command: warn gets the cause.
// shutdown sends the spans that are left, even if its context has ended.
func Start(ctx context.Context, warn func(error)) (shutdown func(context.Context) error) {
	nothing := func(context.Context) error { return nil }
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nothing
	}
	if err := installPropagators(); err != nil {
		warn(fmt.Errorf("OTEL_PROPAGATORS: %w", err))
	}
	wanted, err := exportWanted()
	if err != nil {
		warn(fmt.Errorf("no traces are sent: %w", err))
	}
	if !wanted {
		return nothing
	}
	// Later options win, so OTEL_SERVICE_NAME replaces the default name.
	process, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "rowstep")),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil { // process has the attributes that could be read
		warn(fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err))
	}
	var options []otlptracehttp.Option
	if _, endpoint := setting("ENDPOINT"); endpoint == "" {
		options = append(options, otlptracehttp.WithEndpointURL(defaultEndpoint))
	}
	exporter, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		warn(fmt.Errorf("no traces are sent: %w", err))
		return nothing
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(process))
	otel.SetTracerProvider(provider)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("spans were not exported", "error", err) }))
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			return fmt.Errorf("send the last spans: %w", err)
		}
		return nil
	}
}

// defaultEndpoint is the specification's. The exporter's own default has TLS.
var defaultEndpoint = "http://localhost:4318/v1/traces"

// installPropagators installs those of the named propagators that exist.
func installPropagators() error {
	names := strings.Fields(strings.ToLower(strings.ReplaceAll(os.Getenv("OTEL_PROPAGATORS"), ",", " ")))
	if len(names) == 0 {
		return nil
	}
	propagator, err := autoprop.TextMapPropagator(names...)
	if propagator != nil {
		otel.SetTextMapPropagator(propagator)
	}
	return err
}

// exportWanted reads the variables that the SDK leaves to its caller. It refuses
// settings under which the exporter would send spans somewhere else than meant.
func exportWanted() (bool, error) {
	exporters := strings.Fields(strings.ToLower(strings.ReplaceAll(os.Getenv("OTEL_TRACES_EXPORTER"), ",", " ")))
	endpointName, endpoint := setting("ENDPOINT")
	switch {
	case slices.Contains(exporters, "none"), len(exporters) == 0 && endpoint == "":
		return false, nil
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", strings.Join(exporters, ","))
	}
	u, err := url.Parse(cmp.Or(endpoint, defaultEndpoint))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return false, fmt.Errorf("%s is not a URL such as http://localhost:4318", endpointName)
	}
	if name, protocol := setting("PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return false, fmt.Errorf("%s is grpc, but spans go over HTTP; "+
			"set it to http/protobuf and name the collector's HTTP port, usually 4318", name)
	}
	return true, nil
}

// setting returns the exporter's variable for traces, or else the one for all signals.
func setting(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}
