# Telephone calls with known turns: diarisation beside its peer, and emotion over a call. docs/recipes.md has the settings.

OUT = exp/calls
EMOVO =
ASED =
CREMAD =
EMODB =
CALLS = 10
MODEL = ready-lite
PYTHON = python3

SETTINGS = EMOVO ASED CREMAD EMODB CALLS MODEL PYTHON

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
include $(HERE)../common.mk

given = $(foreach corpus,$1,$(if $(value $(corpus)),$(OUT)/$(corpus).csv))
UNHEARD := $(call given,EMOVO ASED)
CORPORA := $(call given,EMOVO ASED CREMAD EMODB)

ifeq ($(strip $(CORPORA)),)
$(error Pass a manifest with speakers as EMOVO=file, ASED=file, CREMAD=file or EMODB=file)
endif

.PHONY: speakers lively emotion
all: speakers lively $(if $(strip $(UNHEARD)),emotion)
speakers: $(CORPORA:.csv=.md)
lively: $(CORPORA:.csv=-lively.md)
emotion: $(OUT)/emotion.md
speakers lively emotion:
	@cat $^

# The shipped network has heard the other speakers of CREMA-D.
$(OUT)/CREMAD%csv: private HELD_OUT = --held-out

$(CORPORA): $(OUT)/%.csv: $(HERE)calls.py $(call settings,% CALLS)
	"$$PYTHON" $< "$$$*" $(@:.csv=) --calls "$$CALLS" $(HELD_OUT)

$(CORPORA:.csv=-lively.csv): $(OUT)/%-lively.csv: $(HERE)calls.py $(call settings,% CALLS)
	"$$PYTHON" $< "$$$*" $(@:.csv=) --calls "$$CALLS" --speakers 2 3 --style lively $(HELD_OUT)

$(OUT)/%.md: $(OUT)/%.csv $(HERE)compare.py $(HERE)peer.py
	"$$PYTHON" $(HERE)compare.py $< > $@

$(OUT)/emotion.md: $(HERE)emotion.py $(UNHEARD) $(call settings,MODEL)
	"$$PYTHON" $< "$$MODEL" $(UNHEARD) > $@
