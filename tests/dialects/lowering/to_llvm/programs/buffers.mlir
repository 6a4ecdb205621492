memref.global "private" constant @table : memref<3x4xi32> =
    dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
memref.global "private" @halves : memref<2xf32> = dense<0.5>
memref.global "private" @turns : memref<2xcomplex<f32>> = dense<[(1.0, 2.0), (3.0, 4.0)]>

!any = memref<?x?xi32, strided<[?, ?], offset: ?>>

func.func @show(%m: !any) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : !any
  %columns = memref.dim %m, %c1 : !any
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %x = memref.load %m[%i, %j] : !any
      vector.print %x : i32 punctuation <comma>
    }
    vector.print
  }
  return
}

func.func @forget(%m: memref<3x4xi32>) -> memref<*xi32> {
  %unranked = memref.cast %m : memref<3x4xi32> to memref<*xi32>
  return %unranked : memref<*xi32>
}

func.func @views(%one: index, %two: index) {
  %table = memref.get_global @table : memref<3x4xi32>
  %part = memref.subview %table[%one, %one] [%two, %two] [%one, %two] : memref<3x4xi32> to !any
  call @show(%part) : (!any) -> ()
  %turned = memref.transpose %part (i, j) -> (j, i) : !any to !any
  call @show(%turned) : (!any) -> ()

  %dense = memref.alloc(%two, %two) {alignment = 64} : memref<?x?xi32>
  memref.copy %turned, %dense : !any to memref<?x?xi32>
  %flat = memref.collapse_shape %dense [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  %six = arith.constant 6 : index
  %address = memref.extract_aligned_pointer_as_index %dense : memref<?x?xi32> -> index
  %line = arith.constant 64 : index
  %misaligned = arith.remui %address, %line : index
  vector.print %misaligned : index
  %four = arith.constant 4 : index
  %row = memref.expand_shape %flat [[0, 1]] output_shape [1, %four] : memref<?xi32> into memref<1x?xi32>
  %any_row = memref.cast %row : memref<1x?xi32> to !any
  call @show(%any_row) : (!any) -> ()
  memref.dealloc %dense : memref<?x?xi32>

  %column = memref.subview %table[0, 2] [3, 1] [1, 1]
      : memref<3x4xi32> to memref<3xi32, strided<[4], offset: 2>>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %column
      : memref<3xi32, strided<[4], offset: 2>> -> memref<i32>, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [%size, %two], strides: [%stride, %one]
      : memref<i32> to !any
  call @show(%again) : (!any) -> ()

  %unranked = call @forget(%table) : (memref<3x4xi32>) -> memref<*xi32>
  %rank = memref.rank %unranked : memref<*xi32>
  %width = memref.dim %unranked, %one : memref<*xi32>
  vector.print %rank : index
  vector.print %width : index
  %copy = memref.alloca() : memref<3x4xi32>
  %unranked_copy = memref.cast %copy : memref<3x4xi32> to memref<*xi32>
  memref.copy %unranked, %unranked_copy : memref<*xi32> to memref<*xi32>
  %ranked = memref.cast %unranked_copy : memref<*xi32> to !any
  call @show(%ranked) : (!any) -> ()

  %shape = memref.alloca() : memref<2xindex>
  %c0 = arith.constant 0 : index
  memref.store %two, %shape[%c0] : memref<2xindex>
  memref.store %six, %shape[%one] : memref<2xindex>
  %wide = memref.reshape %copy(%shape) : (memref<3x4xi32>, memref<2xindex>) -> memref<?x?xi32>
  %any_wide = memref.cast %wide : memref<?x?xi32> to !any
  call @show(%any_wide) : (!any) -> ()
  %any_shape = memref.cast %shape : memref<2xindex> to memref<?xindex>
  %unknown = memref.reshape %copy(%any_shape) : (memref<3x4xi32>, memref<?xindex>) -> memref<*xi32>
  %known = memref.cast %unknown : memref<*xi32> to !any
  call @show(%known) : (!any) -> ()
  return
}

func.func @elements(%one: index) {
  %halves = memref.get_global @halves : memref<2xf32>
  %three = arith.constant 3.0 : f32
  %first = memref.atomic_rmw addf %three, %halves[%one] : (f32, memref<2xf32>) -> f32
  %second = memref.atomic_rmw maxnumf %first, %halves[%one] : (f32, memref<2xf32>) -> f32
  %third = memref.load %halves[%one] : memref<2xf32>
  %turns = memref.get_global @turns : memref<2xcomplex<f32>>
  %z = memref.load %turns[%one] : memref<2xcomplex<f32>>
  %imag = complex.im %z : complex<f32>
  %all = vector.from_elements %first, %second, %third, %imag : vector<4xf32>
  vector.print %all : vector<4xf32>

  %bytes = memref.alloca() {alignment = 4} : memref<16xi8>
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %words = memref.view %bytes[%c4][] : memref<16xi8> to memref<3xi32>
  %word = arith.constant 0x01020304 : i32
  memref.store %word, %words[%one] : memref<3xi32>
  memref.prefetch %bytes[%c9], read, locality<3>, data : memref<16xi8>
  %byte = memref.load %bytes[%c9] : memref<16xi8>
  vector.print %byte : i8

  %short = memref.alloc() : memref<2xi32>
  memref.store %word, %short[%one] : memref<2xi32>
  %before = memref.generic_atomic_rmw %short[%one] : memref<2xi32> {
  ^bb0(%old: i32):
    %new = arith.muli %old, %old : i32
    memref.atomic_yield %new : i32
  }
  vector.print %before : i32
  %long = memref.realloc %short(%c9) : memref<2xi32> to memref<?xi32>
  %kept = memref.load %long[%one] : memref<?xi32>
  vector.print %kept : i32
  memref.dealloc %long : memref<?xi32>
  return
}

func.func @main() {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  call @views(%one, %two) : (index, index) -> ()
  call @elements(%one) : (index) -> ()
  return
}
