// Package packaging tests what users install: the compose files, the broker's settings and, under
// the build tag "packaging", the image, the archives and go install.
package packaging
