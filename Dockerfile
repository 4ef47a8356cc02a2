# Gives the same layout as `go run ./hack/image`, for those who build with Docker.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION COMMIT DATE
ARG STAMP=github.com/hearth-operator/hearth/internal/version
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -o /out/hearth \
      -ldflags "-s -w -X $STAMP.Version=$VERSION -X $STAMP.Commit=$COMMIT -X $STAMP.Date=$DATE" ./cmd/hearth \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
    && echo 'hearth:x:65532:65532::/:/sbin/nologin' > /out/etc/passwd

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/hearth-operator/hearth \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /out/ /
ENV PATH=/
USER 65532:65532
ENTRYPOINT ["/hearth"]
CMD ["run"]
