# The speech detector. The target `network` trains it. `detection`, `timelines` and `live` measure the one that is
# installed. docs/recipes.md has the settings.

OUT = exp/speech
LIBRISPEECH =
ESC10 =
MANIFESTS =
STEPS = 18000
PYTHON = python3

ifeq ($(value ESC10),)
$(error Pass ESC10=dir, a copy of https://github.com/karolpiczak/ESC-10)
endif

SETTINGS = LIBRISPEECH ESC10 MANIFESTS STEPS PYTHON

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
include $(HERE)../common.mk

$(call check_name,MANIFESTS,' ')
SOURCES := $(OUT)/sources

# The folders of the sources that sources.csv lists for the use $1.
sources_for = $(sort $(addprefix $(SOURCES)/,$(shell awk -F, '$$1 == "$1" { print $$3 }' $(HERE)sources.csv)))

.PHONY: network detection timelines live
all: network $(if $(MANIFESTS),detection timelines live)
network: $(OUT)/detector.npz
detection timelines live: %: $(OUT)/%.md
	@cat $<

$(SOURCES)/esc10: $(call settings,ESC10)
	mkdir -p $(@D) && ln -sfn "$$(realpath -e "$$ESC10")" $@

$(SOURCES)/librispeech: $(call settings,LIBRISPEECH)
	@test -d "$$LIBRISPEECH" || { echo "Pass LIBRISPEECH=dir, a folder of LibriSpeech's FLAC files." >&2; exit 1; }
	mkdir -p $(@D) && ln -sfn "$$(realpath -e "$$LIBRISPEECH")" $@

# Any other source is a Debian package, which is unpacked here and not installed.
$(SOURCES)/%:
	rm -rf $@.partial && mkdir -p $@.partial
	cd $@.partial && apt-get download $* && dpkg-deb --extract *.deb files && rm *.deb
	mv $@.partial $@

$(OUT)/examples.npz: $(HERE)sources.csv $(call settings,ESC10 LIBRISPEECH) | $(call sources_for,train)
	"$$PYTHON" $(HERE)examples.py $(SOURCES) $@

$(OUT)/detector.npz: $(OUT)/examples.npz $(call settings,STEPS)
	"$$PYTHON" $(HERE)train.py $< $@ "$$STEPS"

# Which time gets a label does not depend on what the recogniser has learnt, so a toy serves.
$(OUT)/toy.h5:
	emo-synth $(OUT)/toy --speakers 4 | emo-train - -o $@

$(OUT)/detection.md: $(OUT)/toy.h5 $(MANIFESTS) $(call settings,MANIFESTS ESC10) | $(call sources_for,test)
	"$$PYTHON" $(HERE)detection.py $< $(SOURCES) $(MANIFESTS) > $@

$(OUT)/timelines.md: $(MANIFESTS) $(call settings,MANIFESTS)
	"$$PYTHON" $(HERE)timelines.py $(MANIFESTS) > $@

$(OUT)/live.md: $(MANIFESTS) $(call settings,MANIFESTS)
	"$$PYTHON" $(HERE)live.py ready-lite $(MANIFESTS) > $@
