VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo 0.0.0)
SDK      := github.com/edgexfoundry/app-functions-sdk-go/v3
LDFLAGS   = -s -w -X main.version=$(VERSION) -X $(SDK)/internal.ApplicationVersion=$(VERSION) \
            -X $(SDK)/internal.SDKVersion=$(shell go list -m -f '{{.Version}}' $(SDK))
GOBUILD   = CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)'
PACKAGES ?= ./...
FUZZTIME ?= 30s
ARCHES   ?= amd64 arm64 armv7
DIST     ?= dist
WEB      := pkg/console/web

SHELL       := bash
.SHELLFLAGS := -o pipefail -ec

.PHONY: build console run test lint bench fuzz dist docker clean

build: console
	$(GOBUILD) -o bin/app-historian ./cmd/app-historian

# Bundles the web console for the binary to embed. Without Node, an earlier bundle stays, if there is one.
ifeq ($(shell command -v npm),)
console:
	@test -e pkg/console/page/console.html || echo "npm is not installed, so the binary will have no web console"
else
console: $(WEB)/node_modules
	cd $(WEB) && node build.js
endif

$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci
	touch $@

run: build
	bin/app-historian demo

# Prints a line per package and names each skipped test. TESTFLAGS and PACKAGES go to go test.
test: console
	go test -v $(TESTFLAGS) $(PACKAGES) 2>&1 | awk -f .ci/results.awk

lint: $(WEB)/node_modules
	golangci-lint run
	cd $(WEB) && npm run check

bench: build
	$(GOBUILD) -o bin/historian-bench ./cmd/historian-bench
	bin/historian-bench $(BENCHFLAGS)

# Runs each fuzz target in turn for FUZZTIME.
fuzz:
	grep -rEo --include='*_test.go' '^func Fuzz\w+' cmd pkg | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$$(dirname "$$file")"; \
	done

# An archive for each of ARCHES, with the binary, its systemd unit and the manual.
dist: console
	for arch in $(ARCHES); do \
		name=app-historian_$(VERSION)_linux_$$arch; \
		GOOS=linux GOARCH=$${arch%v7} GOARM=7 $(GOBUILD) -o $(DIST)/$$name/app-historian ./cmd/app-historian; \
		cp -r LICENSE $(wildcard README.md) docs res/systemd/app-historian.service res/mosquitto/conf.d/durable.conf $(DIST)/$$name; \
		tar -C $(DIST) --owner=0 --group=0 -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done
	cd $(DIST) && sha256sum *.tar.gz >SHA256SUMS

docker:
	docker build --build-arg VERSION=$(VERSION) -t app-historian .

clean:
	rm -rf bin dist pkg/console/page/console.html
