# The models that ship in emotk/ready, and their accuracy on corpora that they never heard. docs/recipes.md has the
# settings. To ship what this makes, copy the .h5 files from $(OUT) to emotk/ready.

OUT = exp/ready
CREMAD =
EMODB =
LIBRISPEECH =
UNHEARD =
MODELS = ready ready-lite
CLIPS = 2 5 10 20 50
DRAWS = 2
PYTHON = python3

SETTINGS = CREMAD EMODB LIBRISPEECH UNHEARD CLIPS DRAWS PYTHON

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
include $(HERE)../common.mk

$(foreach name,UNHEARD MODELS CLIPS,$(call check_name,$(name),' '))

.PHONY: emotions across adaptation
all: emotions
emotions: $(OUT)/ready.h5 $(OUT)/ready-lite.h5

$(OUT)/ready.h5 $(OUT)/ready-lite.h5: $(OUT)/%.h5: $(HERE)train.py $(call settings,CREMAD EMODB)
	@test -f "$$CREMAD" -a -f "$$EMODB" || { echo "Pass the manifests CREMAD=file and EMODB=file." >&2; exit 1; }
	"$$PYTHON" $< $* $@ "$$CREMAD" "$$EMODB"

# These two measure the installed models, or the files that MODELS names, on the manifests in UNHEARD.
across adaptation: $(call settings,UNHEARD)
across:
	"$$PYTHON" $(HERE)across.py --models $(MODELS) --corpora $(UNHEARD) | tee $(OUT)/across.md

adaptation:
	"$$PYTHON" $(HERE)adaptation.py --models $(MODELS) --corpora $(UNHEARD) --clips $(CLIPS) --draws "$$DRAWS" \
		| tee $(OUT)/adaptation.md

include $(HERE)speakers.mk
