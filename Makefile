GO ?= go

.PHONY: build run test race lint

build:
	$(GO) build -o bin/weft ./cmd/weft

run: build
	bin/weft example out/example
	bin/weft -w out/example/workload.txt -n out/example/topology.txt -c out/example/network.conf -o out/example/results

test:
	$(GO) test ./...

race:
	$(GO) test -race ./...

lint:
	$(GO) vet ./...
	golangci-lint run ./...
