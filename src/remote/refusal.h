#pragma once

#include "remote/address.h"
#include "remote/message.h"

namespace nearmost::remote {

// What a response that is no success means, and whether to try again.
Failure refusal_of(const Response& response, const Address& address);

}  // namespace nearmost::remote
