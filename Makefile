GO ?= go
PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# The targets share these settings, and so the packages that they compile.
BUILD_ENV = CGO_ENABLED=0 GOFLAGS="$(shell $(GO) env GOFLAGS) -trimpath"

.PHONY: build run test race lint bench install dist

build:
	$(BUILD_ENV) $(GO) build -o bin/weft ./cmd/weft

run: build
	bin/weft example simai out/example
	bin/weft -w out/example/workload.txt -n out/example/topology.txt -c out/example/network.conf -o out/example/results

test:
	$(BUILD_ENV) $(GO) test ./...

race:
	$(GO) test -race -vet=off -short -tags invariants -skip '^TestExternal' ./...

lint:
	$(BUILD_ENV) $(GO) vet ./...
	$(BUILD_ENV) $(GO) vet -tags invariants ./netmodel/... ./collectives/...
	$(BUILD_ENV) golangci-lint run ./...

bench: build
	bin/weft bench

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/weft "$(DESTDIR)$(PREFIX)/bin/weft"

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=weft-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD_ENV) $(GO) build -buildvcs=auto -o dist/$$name/weft ./cmd/weft; \
		cp -R README.md docs examples dist/$$name; \
		tar -czf dist/$$name.tar.gz -C dist --exclude='*.go' $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz >SHA256SUMS
