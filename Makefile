GO ?= go
GOLANGCI_LINT ?= golangci-lint
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# The chaos run covers seeds SEED to SEED+SCHEDULES-1.
SCHEDULES ?= 500
SEED ?= 1
# The model-based test covers as many on each database.
SEEDS ?= 100

.PHONY: build demo test test-mysql test-libreoffice model vuln lint bench chaos chaos-sabotage dist clean

build:
	CGO_ENABLED=0 $(GO) build -o bin/rowstep ./cmd/rowstep

demo: build
	DATABASE_URL=sqlite:bin/demo.db ROWSTEP_STORE=bin/demo-store bin/rowstep run fixtures/products.yaml fixtures/products.xlsx

# A test that needs a missing program is skipped, and named at the end. With the default GOGC,
# the compiler and the tests would spend much of their time collecting small heaps.
test:
	CGO_ENABLED=0 GOGC=400 $(GO) run ./internal/dev/testreport $(GO) test -json -vet=off ./...

model:
	CGO_ENABLED=0 GOGC=400 $(GO) test -count 1 -timeout 2h ./internal/dev/model -first $(SEED) -seeds $(SEEDS)

# Debian has no MySQL, so it comes from conda-forge.
bin/mysql/bin/mysqld:
	micromamba create -y -p "$(CURDIR)/bin/mysql" --override-channels -c conda-forge mysql-server

test-mysql: bin/mysql/bin/mysqld
	ROWSTEP_TEST_MYSQLD="$(CURDIR)/$<" CGO_ENABLED=0 $(GO) test -count 1 ./internal/sqlrun/... ./internal/dev/model

test-libreoffice:
	CGO_ENABLED=0 $(GO) test -count 1 -tags libreoffice -run LibreOffice ./internal/intake/sheet ./internal/report

vuln:
	CGO_ENABLED=0 $(GO) run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

lint:
	CGO_ENABLED=0 $(GOLANGCI_LINT) run ./...

bench:
	CGO_ENABLED=0 $(GO) run ./internal/dev/bench

chaos:
	CGO_ENABLED=0 $(GO) run ./internal/dev/chaos -seed $(SEED) -schedules $(SCHEDULES)

# Passes only if the chaos run fails against workers built without a safeguard.
chaos-sabotage:
	CGO_ENABLED=0 $(GO) run ./internal/dev/chaos -seed $(SEED) -schedules $(SCHEDULES) -sabotage fence -patience 20s
	CGO_ENABLED=0 $(GO) run ./internal/dev/chaos -seed $(SEED) -schedules $(SCHEDULES) -sabotage reconciler -patience 20s

dist:
	rm -rf dist
	CGO_ENABLED=0 $(GO) run ./internal/dev/dist $(PLATFORMS)

clean:
	rm -rf bin dist
