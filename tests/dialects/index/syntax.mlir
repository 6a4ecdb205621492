func.func @i(%a: index, %b: index, %w: i32) {
  %0 = index.add %a, %b {note}
  %1 = index.cmp ule(%a, %b) {note}
  %2 = index.casts %a {note} : index to si32
  %3 = index.castu %w : i32 to index
  %4 = index.constant {note} -3
  %5 = index.bool.constant {note} true
  %6 = index.sizeof {note}
  index.sub %a, %b
  index.mul %a, %b
  index.divs %a, %b
  index.divu %a, %b
  index.ceildivs %a, %b
  index.ceildivu %a, %b
  index.floordivs %a, %b
  index.rems %a, %b
  index.remu %a, %b
  index.maxs %a, %b
  index.maxu %a, %b
  index.mins %a, %b
  index.minu %a, %b
  index.shl %a, %b
  index.shrs %a, %b
  index.shru %a, %b
  index.and %a, %b
  index.or %a, %b
  index.xor %a, %b
  return
}
