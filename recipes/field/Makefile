# Recognisers outside the studio: train on clean clips, and test the same test clips under each condition.
# CREMAD and EMODB are manifests from emo-prep, and ESC10 is a folder. docs/recipes.md has the settings.

OUT = exp/field
CREMAD =
EMODB =
EMOVO =
ASED =
ESC10 =
HARD = microphone phone noise room
HARMLESS = quiet faint levelled offset padded
ENCODER = openai/whisper-small
PYTHON = python3
PEER_CLIPS = 600
SETS = 20

ifeq ($(and $(value CREMAD),$(value EMODB),$(value ESC10)),)
$(error Pass the manifests CREMAD=file and EMODB=file, and ESC10=dir, a copy of https://github.com/karolpiczak/ESC-10)
endif

SETTINGS = CREMAD EMODB EMOVO ASED ESC10 HARD HARMLESS ENCODER PYTHON PEER_CLIPS SETS

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
include $(HERE)../common.mk

$(foreach name,HARD HARMLESS,$(call check_name,$(name),' '))
CORPORA := cremad emodb $(if $(EMOVO),emovo) $(if $(ASED),ased)
CONDITIONS := clean $(HARD) $(HARMLESS)

# $(OUT)/CORPUS/CONDITION.csv lists every clip of a corpus under one condition.
# Below, $1 is a corpus, $2 the setting that names its manifest, and $3 the corpus that its babble comes from.

define corpus_rules
$(OUT)/$1/clean.csv: $(call settings,$2) $(call changes_in,$($2),$(OUT)/$1/clean.csv)
	@mkdir -p $$(@D)
	emo-select "$$$$$2" --where 'id!=' -o $$@

$(OUT)/$1/noise.csv: $(OUT)/$3/clean.csv $(call settings,ESC10)
$(patsubst %,$(OUT)/$1/%.csv,$(HARD) $(HARMLESS)): $(OUT)/$1/%.csv: $(OUT)/$1/clean.csv
	"$$$$PYTHON" $(HERE)conditions.py $$(@D)/clean.csv $$(@D) $$* --noises "$$$$ESC10" --babble $(OUT)/$3/clean.csv
endef

$(eval $(call corpus_rules,cremad,CREMAD,emodb))
$(eval $(call corpus_rules,emodb,EMODB,cremad))
$(if $(EMOVO),$(eval $(call corpus_rules,emovo,EMOVO,cremad)))
$(if $(ASED),$(eval $(call corpus_rules,ased,ASED,cremad)))

# The predictions $(OUT)/CORPUS/JOB/SYSTEM/CONDITION.csv, for the job $1 and the systems $2. table.py reads them.
predictions = $(foreach corpus,$(CORPORA),$(foreach system,$2,$(CONDITIONS:%=$(OUT)/$(corpus)/$1/$(system)/%.csv)))

.PHONY: conditions
conditions: $(foreach corpus,$(CORPORA),$(CONDITIONS:%=$(OUT)/$(corpus)/%.csv))

include $(HERE)emotion.mk
include $(HERE)speakers.mk
