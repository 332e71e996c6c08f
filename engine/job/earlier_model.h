// train.input_model: a model whose trees a new run starts from.
#pragma once

#include <vector>

#include "engine/config/config.h"
#include "engine/dataset/named_set.h"
#include "engine/model/model.h"

namespace trainer {

struct EarlierModel {
  Model model;
  u64 file_hash = 0;
  u64 score_key = 0;  // of its scores among a set's side_scores
};

// Loads train.input_model, and refuses it unless this config can add trees to it. The config gets the model's objective
// and the parameters of that loss, where it gives none.
EarlierModel load_earlier_model(Config& config);

// Gives the model the schema that was learnt from its own and the new rows. It predicts as before.
void adopt_schema(Model& model, const Schema& schema);

// Raw scores [row][class]. A binned dataset that was made without the model has none, so they are then found from the
// bins, if every split falls between two.
std::vector<double> earlier_scores(const EarlierModel& earlier, const NamedSet& set);

}  // namespace trainer
