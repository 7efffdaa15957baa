GO ?= go

.PHONY: build run test race lint

build:
	$(GO) build -o bin/weft ./cmd/weft

test:
	$(GO) test ./...

race:
	$(GO) test -race ./...

lint:
	$(GO) vet ./...
	golangci-lint run ./...
