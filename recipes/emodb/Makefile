# GMM-HMMs on EmoDB, leaving out one speaker at a time. Without CORPUS=dir, it downloads the corpus.
# The target wrong-labels changes 5% of the labels, and counts how many of them emo-results puts in doubt.

OUT = exp/emodb
CORPUS = $(OUT)/corpus
URL = http://emodb.bilderbar.info/download/download.zip
TITLE = GMM-HMMs on EmoDB
FOLDS = 10
BREAKDOWNS = gender,speaker
SEEDS = 0 1 2 3 4
AUGMENT = 4
PYTHON = python3
SETTINGS = CORPUS URL SEEDS AUGMENT PYTHON
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

include $(HERE)../gmm-folds.mk
$(call check_name,SEEDS,' ')

ifeq ($(CORPUS),$(OUT)/corpus)
$(OUT)/all.csv: $(OUT)/corpus
endif

$(OUT)/all.csv: $(call settings,CORPUS) $(call changes_in,$(CORPUS),$(OUT)/all.csv)
	emo-prep emodb "$$CORPUS" -o $@

$(OUT)/emodb.zip: $(call settings,URL)
	python3 -c 'import socket, sys, urllib.request; socket.setdefaulttimeout(60); sys.tracebacklimit = 0; \
	urllib.request.urlretrieve(*sys.argv[1:])' "$$URL" $@.partial \
	|| { echo "Cannot download EmoDB. Get it some other way, and pass CORPUS=dir." >&2; exit 1; }
	mv $@.partial $@

$(OUT)/corpus: $(OUT)/emodb.zip
	rm -rf $@ $@.partial
	python3 -m zipfile -e $< $@.partial
	mv $@.partial $@

.PHONY: wrong-labels
wrong-labels: $(SEEDS:%=$(OUT)/wrong-labels/%.json)
	@"$$PYTHON" $(HERE)wrong_labels.py count $(OUT)/all.csv $^

$(OUT)/wrong-labels/%.csv: $(OUT)/all.csv
	@mkdir -p $(@D)
	"$$PYTHON" $(HERE)wrong_labels.py spoil $< $* $@

$(OUT)/wrong-labels/%.json: $(OUT)/wrong-labels/%.csv $(call settings,AUGMENT)
	emo-xval $< --augment "$$AUGMENT" | emo-results - --doubts 5% -o $@
